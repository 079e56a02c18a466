// V8's coverage, which starts from zero whenever it is taken. Under NODE_V8_COVERAGE a clone writes
// a file of its own. vitest and jest ask an inspector session instead, so the parent adds what its
// clones have counted to that session's next answer.
import type { Profiler, Session } from 'node:inspector';
import { before } from '../../../base/intercept.js';
import {
  askSession,
  inspector,
  internal,
  isLoaded,
  objectsWithPrototype,
  privateField,
} from '../internals.js';
import { realProcess } from '../realm.js';

type Scripts = Profiler.ScriptCoverage[];
type Taken = Profiler.TakePreciseCoverageReturnType;
type Callback = (error: unknown, answer?: Partial<Taken>) => void;

/** One entry for each session that was open at the fork. Undefined if it was not counting. */
export type V8Coverage = readonly (Scripts | undefined)[];

/** jest loads this package anew for each file, and the copies share one list. */
const OPEN_SESSIONS = Symbol.for('forkmark.openSessions');

/** In the parent, before this package has used the inspector. */
export function openSessions(): Session[] {
  const mayExist = isLoaded('inspector');
  const { prototype } = inspector().Session;
  if (!(OPEN_SESSIONS in prototype)) {
    const found = (mayExist ? objectsWithPrototype(prototype) : []) as Session[];
    const open = new Set(found.filter((each) => Object.hasOwn(each, '_events')));
    Object.defineProperty(prototype, OPEN_SESSIONS, { value: open });
    before(prototype, ['connect'], (session) => open.add(session));
    before(prototype, ['disconnect'], (session) => open.delete(session));
  }
  return [...Reflect.get(prototype, OPEN_SESSIONS)];
}

function take(session: Session): Scripts | undefined {
  try {
    return askSession<Taken>(session, 'Profiler.takePreciseCoverage')?.result;
  } catch {
    return undefined; // It is not connected.
  }
}

/** What clones have counted since each session last answered, by the script's URL. */
const unreported = new WeakMap<Session, Map<string, Profiler.ScriptCoverage>>();
let writesFile = false;

/** In the clone, at its start. */
export function resetV8(sessions: readonly Session[]): void {
  writesFile = Boolean(realProcess().env.NODE_V8_COVERAGE);
  if (writesFile) {
    // It stays connected, since its end would stop the counting.
    const session = new (inspector().Session)();
    session.connect();
    askSession(session, 'Profiler.enable');
    askSession(session, 'Profiler.startPreciseCoverage', { callCount: true, detailed: true });
    take(session);
  }
  for (const session of sessions) take(session);
}

/** In the clone, at its end. */
export function takeV8(sessions: readonly Session[]): V8Coverage {
  if (writesFile) internal<typeof import('node:v8')>('v8').takeCoverage();
  return sessions.map(take);
}

function merged(scripts: Profiler.ScriptCoverage[]): Profiler.ScriptCoverage {
  const library: typeof import('@bcoe/v8-coverage') = require('@bcoe/v8-coverage');
  return library.mergeScriptCovs(scripts) as Profiler.ScriptCoverage;
}

/** Runners bind `post` before this package loads, so the callbacks are wrapped where it keeps them. */
function amendAnswers(session: Session): Map<string, Profiler.ScriptCoverage> {
  const byUrl = new Map<string, Profiler.ScriptCoverage>();
  function amend(scripts: Scripts): void {
    for (const [url, script] of byUrl) {
      const at = scripts.findIndex((each) => each.url === url);
      if (at < 0) scripts.push(script);
      else scripts[at] = merged([scripts[at] as Profiler.ScriptCoverage, script]);
    }
    byUrl.clear();
  }
  before(privateField(session, '#messageCallbacks') as object, ['set'], (_callbacks, args) => {
    const callback = args[1] as Callback;
    args[1] = ((error, answer) => {
      // Only the answer to takePreciseCoverage has both.
      if (answer?.result && 'timestamp' in answer) amend(answer.result);
      callback(error, answer);
    }) satisfies Callback;
  });
  return byUrl;
}

/** In the parent. */
export function addV8(sessions: readonly Session[], coverage: V8Coverage): void {
  for (const [index, session] of sessions.entries()) {
    const scripts = coverage[index];
    if (!scripts) continue;
    const byUrl = unreported.get(session) ?? amendAnswers(session);
    unreported.set(session, byUrl);
    for (const script of scripts.filter(({ url }) => url !== '')) {
      const earlier = byUrl.get(script.url);
      byUrl.set(script.url, merged(earlier ? [earlier, script] : [script]));
    }
  }
}

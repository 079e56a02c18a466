// Chooses the functions of an unmodified program that become candidates.
import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { sum } from '../../measure/statistics.js';
import { listed } from '../../report/numbers.js';
import { groupBy } from '../../report/summary.js';
import { type Call, frameKey, labelOf } from '../cpu/call-tree.js';
import type { CpuProfile } from '../cpu/profile.js';
import { hottestFunctions } from '../cpu/summary.js';
import { orElse } from '../launch/folder.js';
import { say } from '../launch/launch.js';
import type { Wrapping } from './protocol.js';
import type { Runner } from './runner.js';
import { SourceFile } from './wrap-source.js';

type HotFunction = ReturnType<typeof ownFunctions>[number];

const OWN_CODE = join(__dirname, '..', '..') + sep;
/** Of the profile's time. A function with less cannot gain more than the noise. */
const LEAST_SHARE = 0.01;
/** Code that cannot be timed gets a warning from this share. Every program has some. */
const NOTABLE_SHARE = 0.1;
/** Timing a call takes about 0.4 µs, which would pass for the function's own time. */
const SHORTEST_CALL_US = 5;

/** The program's functions that a fair share of the time passes through. Those with a `node` can be wrapped. */
function ownFunctions(profile: CpuProfile) {
  const sources = new Map<string, SourceFile>();
  const names = new Set<string>();
  return hottestFunctions(profile).flatMap((frame) => {
    const path = frame.url.startsWith('file:') ? fileURLToPath(frame.url) : frame.url;
    if (!isAbsolute(path) || path.startsWith(OWN_CODE)) return [];
    if (frame.totalUs < LEAST_SHARE * profile.tree.root.totalUs) return [];
    const read = () => readFileSync(path, 'utf8').replace(/^\uFEFF/, '');
    const source = sources.get(path) ?? new SourceFile(orElse('', read));
    sources.set(path, source);
    const found = source.wrappableAt(frame);
    const node = found && source.wrap(new Map([[found, 0]])) !== null ? found : undefined;
    let name = labelOf(frame);
    for (let n = 2; names.has(name); n++) name = `${labelOf(frame)} #${n}`;
    names.add(name);
    return [{ key: frameKey(frame), name, totalUs: frame.totalUs, path, source, node }];
  });
}

function wrappingFor(functions: readonly HotFunction[]): Wrapping {
  const files = groupBy(functions, ({ path }) => path).map((own) => {
    const { path, source } = own[0];
    const indices = own.flatMap((each) =>
      each.node ? [[each.node, functions.indexOf(each)] as const] : [],
    );
    return [
      path,
      { before: source.text, after: source.wrap(new Map(indices)) ?? source.text },
    ] as const;
  });
  const hasModules = functions.some(({ source }) => source.mayBeModule);
  return { names: functions.map(({ name }) => name), hasModules, files: new Map(files) };
}

/** Charges each sample to the innermost of `eligible` on its stack, and returns the hottest. */
function hottestOf({ tree }: CpuProfile, eligible: readonly HotFunction[], share = LEAST_SHARE) {
  const timesUs = new Map<string | undefined, number>(eligible.map(({ key }) => [key, 0]));
  const owners = new Map<Call | undefined, string | undefined>();
  for (const call of tree.root.descendants()) {
    const key = frameKey(call.frame);
    const owner = timesUs.has(key) ? key : owners.get(call.parent);
    owners.set(call, owner);
    timesUs.set(owner, (timesUs.get(owner) ?? 0) + call.selfUs);
  }
  const timeOf = ({ key }: HotFunction) => timesUs.get(key) ?? 0;
  return eligible
    .filter((each) => timeOf(each) >= share * tree.root.totalUs)
    .sort((a, b) => timeOf(b) - timeOf(a));
}

/** Leaves the runner wrapping the `count` hottest. False if there are none. */
export async function addFunctions(runner: Runner, count: number): Promise<boolean> {
  say('Running the program again to find its hottest functions.');
  const { profile, warnings } = await runner.sample();
  for (const warning of warnings) runner.warnings.add(warning);
  const all = ownFunctions(profile);
  const wrappable = all.filter(({ node }) => node);
  runner.wrapping = wrappingFor(wrappable);
  // A selection that no code matches keeps experiments out of this run.
  const counting = wrappable.length > 0 && !runner.stoppedBy;
  const threads = counting ? await runner.run({ candidate: 'region:', percent: 0 }, false) : [];
  if (runner.stoppedBy) return false;
  const callsOf = (each: HotFunction) =>
    sum(threads.map(({ calls }) => calls[wrappable.indexOf(each)] ?? 0));
  const called = wrappable.filter((each) => callsOf(each) > 0);
  const isLong = (each: HotFunction) => each.totalUs / callsOf(each) >= SHORTEST_CALL_US;
  const warn = (functions: HotFunction[], fault: string) => {
    const names = functions.slice(0, count).map(({ name }) => name);
    if (names.length > 0) runner.warnings.add(`Calls of ${listed(names)} ${fault}`);
  };
  warn(
    hottestOf(profile, called).filter((each) => !isLong(each)),
    `are too short to time (under ${SHORTEST_CALL_US} µs), so they count as their callers' time.`,
  );
  warn(
    hottestOf(profile, all, NOTABLE_SHARE).filter((each) => !called.includes(each)),
    'are hot but left out: forkmark cannot time top-level code, async functions, generators, or ' +
      'what came through a loader. Put that work in a region().',
  );
  const chosen = hottestOf(profile, called.filter(isLong)).slice(0, count);
  for (const { name } of chosen) runner.candidates.add(`function:${name}`);
  runner.wrapping = wrappingFor(chosen);
  return chosen.length > 0;
}

// Cancels the timers that a clone inherits. Node has no call that lists them, but the inspector
// shows the scope in which it keeps them.
import type { Runtime } from 'node:inspector';
import * as timers from 'node:timers';
import { realGlobal } from './realm.js';

// Taken now, because a test may install fake timers later.
const { clearImmediate, clearTimeout, setTimeout } = timers;

/** Each list is a ring that includes its head. */
interface TimerLink {
  readonly _idleNext: TimerLink;
}
interface Timer extends TimerLink, NodeJS.Timeout {
  _idleTimeout: number;
  _timerArgs: unknown;
}
interface Immediate extends NodeJS.Immediate {
  readonly _idleNext: Immediate | null;
}
interface Queues {
  readonly timerListMap: Readonly<Record<number, TimerLink>>;
  readonly immediateQueue: { readonly head: Immediate | null };
}

/** The variables that a function closes over. */
function scopeOf(closure: unknown): object | undefined {
  const session = new (require('node:inspector') as typeof import('node:inspector')).Session();
  // A session on its own thread answers at once.
  function ask<Answer>(method: string, parameters: object): Answer | undefined {
    let answer: unknown;
    session.post(method, parameters, (_error, result) => {
      answer = result;
    });
    return answer as Answer | undefined;
  }
  const propertiesOf = (object?: Runtime.RemoteObject) =>
    ask<Runtime.GetPropertiesReturnType>('Runtime.getProperties', {
      objectId: object?.objectId,
      ownProperties: true,
    });

  const name = '__forkmarkScope';
  const tray: { closure: unknown; scope?: object } = { closure };
  Reflect.set(realGlobal(), name, tray);
  try {
    session.connect();
    const found = ask<Runtime.EvaluateReturnType>('Runtime.evaluate', {
      expression: `${name}.closure`,
    });
    const hidden = propertiesOf(found?.result)?.internalProperties;
    const scopes = propertiesOf(hidden?.find((entry) => entry.name === '[[Scopes]]')?.value);
    ask('Runtime.callFunctionOn', {
      objectId: scopes?.result[0]?.value?.objectId,
      functionDeclaration: `function () { ${name}.scope = this.object; }`,
    });
    return tray.scope;
  } finally {
    session.disconnect();
    Reflect.deleteProperty(realGlobal(), name);
  }
}

let queues: Queues | undefined;

/** Call it in the parent first. Throws the reason if this build of Node hides them. */
export function timerQueues(): Queues {
  if (queues !== undefined) return queues;
  const probe = setTimeout(() => {}, 1);
  clearTimeout(probe);
  const { timerListMap, immediateQueue }: Partial<Queues> = scopeOf(probe.refresh) ?? {};
  if (!timerListMap || !immediateQueue) throw new Error("Node's timers cannot be listed");
  queues = { timerListMap, immediateQueue };
  return queues;
}

export function pendingTimers(): Timer[] {
  const pending: Timer[] = [];
  for (const list of Object.values(timerQueues().timerListMap)) {
    for (let at = list._idleNext; at !== list; at = at._idleNext) pending.push(at as Timer);
  }
  return pending;
}

/** Each is left as if it had fired, so that `refresh()` sets it again. */
export function cancelTimers(): void {
  for (const timer of pendingTimers()) {
    const { _onTimeout, _idleTimeout, _timerArgs } = timer;
    clearTimeout(timer);
    Object.assign(timer, { _onTimeout, _idleTimeout, _timerArgs });
  }
  const immediates: Immediate[] = [];
  for (let at = timerQueues().immediateQueue.head; at; at = at._idleNext) immediates.push(at);
  for (const immediate of immediates) clearImmediate(immediate);
}

import type { Runtime } from 'node:inspector';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { orElse } from '../../base/errors.js';

/** A function as V8 names it. Lines and columns count from 0; a frame that has none has -1. */
export type Frame = Readonly<Runtime.CallFrame>;

/** A frame that is no function: a process, a thread, or a kind of time. */
export function heading(functionName: string): Frame {
  return { functionName, scriptId: '0', url: '', lineNumber: -1, columnNumber: -1 };
}

/** A frame's names, and its time over all stacks. A recursive one counts once in `totalUs`. */
export type Routine = ReturnType<typeof routineOf>;

function routineOf(frame: Frame) {
  const { functionName, url, lineNumber } = frame;
  const name = functionName || '(anonymous)';
  // It may be one of Node's modules, or a name that the program gave to `vm`.
  const path = orElse(url, () => fileURLToPath(url));
  const place = url === '' || lineNumber < 0 ? path : `${path}:${lineNumber + 1}`;
  const short = url.startsWith('node:') ? place : basename(place);
  const label = short === '' ? name : `${name} (${short})`;
  return { frame, name, path, place, label, selfUs: 0, totalUs: 0 };
}

/** One stack: a routine, reached through its parents. Only stacks that were charged exist. */
export class Call {
  readonly children = new Map<Routine, Call>();
  readonly isRecursive: boolean;
  selfUs = 0;
  totalUs = 0;

  constructor(
    readonly routine: Routine,
    readonly parent?: Call,
  ) {
    this.isRecursive = parent?.stack().includes(routine) ?? false;
  }

  /** Innermost first, and without the root. */
  stack(): Routine[] {
    const routines: Routine[] = [];
    for (let at: Call = this; at.parent; at = at.parent) routines.push(at.routine);
    return routines;
  }
}

export class CallTree {
  readonly root = new Call(routineOf(heading('(root)')));
  /** Every charge, thread after thread, each thread's in order of time. */
  readonly charged: Call[] = [];
  readonly chargesUs: number[] = [];
  private readonly routines = new Map<string, Routine>();

  child(parent: Call, frame: Frame): Call {
    // Script ids differ between threads, so they are no part of a function's identity.
    const key = `${frame.lineNumber}:${frame.columnNumber}:${frame.url}\0${frame.functionName}`;
    const routine = this.routines.get(key) ?? routineOf(frame);
    const child = parent.children.get(routine) ?? new Call(routine, parent);
    this.routines.set(key, routine);
    parent.children.set(routine, child);
    return child;
  }

  charge(call: Call, timeUs: number): void {
    this.charged.push(call);
    this.chargesUs.push(timeUs);
    call.selfUs += timeUs;
    call.routine.selfUs += timeUs;
    for (let at: Call | undefined = call; at; at = at.parent) {
      at.totalUs += timeUs;
      if (!at.isRecursive) at.routine.totalUs += timeUs;
    }
  }

  /** Parents first. */
  calls(): Call[] {
    const calls = [this.root];
    for (const call of calls) for (const child of call.children.values()) calls.push(child);
    return calls;
  }

  /** By falling self time. */
  hottest(): Routine[] {
    return [...this.routines.values()].sort((a, b) => b.selfUs - a.selfUs);
  }
}

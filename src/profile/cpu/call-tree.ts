import type { Runtime } from 'node:inspector';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { orElse } from '../launch/folder.js';

/** A function as V8 names it. Lines and columns count from 0; a frame that has none has -1. */
export type Frame = Readonly<Runtime.CallFrame>;

/** A frame that is no function: a process, a thread, or a kind of time. */
export function heading(functionName: string): Frame {
  return { functionName, scriptId: '0', url: '', lineNumber: -1, columnNumber: -1 };
}

/** Script ids differ between threads, so they are no part of a function's identity. */
export function frameKey({ functionName, url, lineNumber, columnNumber }: Frame): string {
  return `${lineNumber}:${columnNumber}:${url}\0${functionName}`;
}

/** The frame's file and line, or '' if it has none. */
export function placeOf({ url, lineNumber }: Frame): string {
  if (url === '') return '';
  // It may be one of Node's modules, or a name that the program gave to `vm`.
  const path = orElse(url, () => fileURLToPath(url));
  return lineNumber < 0 ? path : `${path}:${lineNumber + 1}`;
}

export const nameOf = (frame: Frame): string => frame.functionName || '(anonymous)';

/** The name and a short place, such as `parse (reader.js:12)`. */
export function labelOf(frame: Frame): string {
  const place = frame.url.startsWith('node:') ? placeOf(frame) : basename(placeOf(frame));
  return place === '' ? nameOf(frame) : `${nameOf(frame)} (${place})`;
}

/** One stack: a frame, reached through its parents. Only stacks that were charged exist. */
export class Call {
  readonly children = new Map<string, Call>();
  selfUs = 0;
  totalUs = 0;

  constructor(
    readonly frame: Frame,
    readonly parent?: Call,
  ) {}

  child(frame: Frame): Call {
    const key = frameKey(frame);
    const child = this.children.get(key) ?? new Call(frame, this);
    this.children.set(key, child);
    return child;
  }

  /** This call and all below it, parents first. */
  descendants(): Call[] {
    const calls: Call[] = [this];
    for (const call of calls) for (const child of call.children.values()) calls.push(child);
    return calls;
  }
}

export class CallTree {
  readonly root = new Call(heading('(root)'));
  /** Every charge, thread after thread, each thread's in order of time. */
  readonly charged: Call[] = [];
  readonly chargesUs: number[] = [];

  charge(call: Call, timeUs: number): void {
    this.charged.push(call);
    this.chargesUs.push(timeUs);
    call.selfUs += timeUs;
    for (let at: Call | undefined = call; at; at = at.parent) at.totalUs += timeUs;
  }
}

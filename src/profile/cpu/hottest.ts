import { type Call, type Frame, frameKey } from './call-tree.js';
import type { CpuProfile } from './profile.js';

export interface FunctionTime extends Frame {
  readonly selfUs: number;
  /** With everything that it called. A recursive function counts once. */
  readonly totalUs: number;
}

/** Every frame of the profile, over all threads, by falling self time. */
export function hottestFunctions({ tree }: CpuProfile): FunctionTime[] {
  const functions = new Map<string, Frame & { selfUs: number; totalUs: number }>();
  const onStack = new Set<string>();
  const visit = (call: Call): void => {
    const key = frameKey(call.frame);
    const times = functions.get(key) ?? { ...call.frame, selfUs: 0, totalUs: 0 };
    functions.set(key, times);
    const outermost = !onStack.has(key);
    times.selfUs += call.selfUs;
    if (outermost) times.totalUs += call.totalUs;
    onStack.add(key);
    call.children.forEach(visit);
    if (outermost) onStack.delete(key);
  };
  tree.root.children.forEach(visit);
  return [...functions.values()].sort((a, b) => b.selfUs - a.selfUs);
}

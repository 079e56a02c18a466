import type { HeapOptions } from '../../collect/options.js';
import type { Cycle } from '../../collect/stats.js';
import { Heap } from '../../heap.js';
import type { TrialPolicy } from './trial-policy.js';

/** `listenerMs` is null where the workload has no listener. */
type Watcher = (cycle: Cycle, listenerMs: number | null) => void;

/** Times the workload's `cycle` listeners, which hold up its thread but are no part of a pause. */
export class TrialHeap extends Heap {
  /** These listeners are the harness's own: the workload can neither see nor remove them. */
  readonly watchers: Watcher[] = [];
  readonly policy: TrialPolicy;

  constructor(options: HeapOptions & { policy: TrialPolicy }) {
    super(options);
    this.policy = options.policy;
  }

  override emit<Name>(...event: Parameters<typeof Heap.prototype.emit<Name>>): boolean {
    const startedAtMs = performance.now();
    const heard = super.emit(...event);
    const [name, cycle] = event as unknown[];
    if (name !== 'cycle') return heard;
    const listenerMs = heard ? performance.now() - startedAtMs : null;
    for (const watcher of this.watchers) watcher(cycle as Cycle, listenerMs);
    return heard;
  }
}

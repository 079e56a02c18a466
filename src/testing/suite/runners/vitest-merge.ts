// Makes one report of a file out of its passes. A pass runs one test, and reports the others as skipped.
import type { Task, TaskEvent, TaskPack, TaskResult } from './vitest-messages.js';

export interface SnapshotResult {
  readonly added: number;
  readonly matched: number;
  readonly unmatched: number;
  readonly updated: number;
  readonly fileDeleted: boolean;
  readonly uncheckedKeys: readonly string[];
}

export interface RunnableTest {
  readonly id: string;
  /** With its suites' names, as in the key of a snapshot. */
  readonly fullName: string;
}

/** The first and the last pass that speak for a task. */
type Span = readonly [first: number, last: number];

export function runnableTests(task: Task, names: readonly string[] = []): RunnableTest[] {
  if (task.mode !== 'run' && task.mode !== 'queued') return [];
  const path = [...names, task.name];
  if (task.type === 'test') return [{ id: task.id, fullName: path.slice(1).join(' > ') }];
  // A suite that has failed while it was collected runs none of its tests.
  if (task.result?.state === 'fail') return [];
  return (task.tasks ?? []).flatMap((child) => runnableTests(child, path));
}

function mergeResults(earlier: TaskResult | undefined, later: TaskResult): TaskResult {
  if (earlier === undefined) return later;
  const all = [...(earlier.errors ?? []), ...(later.errors ?? [])];
  const errors = [...new Map(all.map((error) => [error.message, error])).values()];
  return {
    ...earlier,
    state: later.state === 'fail' || earlier.state === 'skip' ? later.state : earlier.state,
    duration: (earlier.duration ?? 0) + (later.duration ?? 0),
    errors: errors.length > 0 ? errors : undefined,
  };
}

export const snapshotCount = ({ added, matched, unmatched, updated }: SnapshotResult): number =>
  added + matched + unmatched + updated;

export class Merger {
  snapshots: SnapshotResult | undefined;
  private readonly spans = new Map<string, Span>();
  private readonly suiteResults = new Map<string, TaskResult>();

  constructor(private readonly file: Task) {
    this.assignSpans(file, 0);
  }

  /** A task with nothing to run is reported by the nearest pass that enters its suite. */
  private assignSpans(task: Task, first: number, lastOfParent = Infinity): number {
    const count = runnableTests(task).length;
    const nearest = Math.min(first, lastOfParent);
    const span: Span = count > 0 ? [first, first + count - 1] : [nearest, nearest];
    this.spans.set(task.id, span);
    let next = span[0];
    for (const child of task.tasks ?? []) {
      const used = this.assignSpans(child, next, span[1]);
      if (count > 0) next += used;
    }
    return count;
  }

  /** Fails the file, for a reason of forkmark's own. */
  fail(message: string): void {
    const failure = { state: 'fail', errors: [{ name: 'Error', message }] };
    this.suiteResults.set(this.file.id, mergeResults(this.suiteResults.get(this.file.id), failure));
  }

  /** What is left of an update from pass number `pass`. */
  filter(pass: number, packs: TaskPack[], events: TaskEvent[]): [TaskPack[], TaskEvent[]] {
    const spanOf = (id: string): Span => this.spans.get(id) ?? [pass, pass];
    const speaksFor = ([id]: TaskPack | TaskEvent) =>
      spanOf(id)[0] <= pass && pass <= spanOf(id)[1];
    const finishes = new Set(
      events.filter(([, name]) => name === 'suite-finished').map(([id]) => id),
    );
    const merged = packs.filter(speaksFor).map(([id, result, meta]): TaskPack => {
      const [first, last] = spanOf(id);
      if (result === undefined || first === last) return [id, result, meta];
      if (finishes.has(id))
        this.suiteResults.set(id, mergeResults(this.suiteResults.get(id), result));
      const isWhole = finishes.has(id) && pass === last;
      return [id, isWhole ? this.suiteResults.get(id) : { ...result, state: 'run' }, meta];
    });
    const isOnce = ([id, name]: TaskEvent) =>
      (name !== 'suite-prepare' || pass === spanOf(id)[0]) &&
      (name !== 'suite-finished' || pass === spanOf(id)[1]);
    return [merged, events.filter((event) => speaksFor(event) && isOnce(event))];
  }

  addSnapshots(result: SnapshotResult): void {
    const sum = this.snapshots;
    const uncheckedKeys = [...new Set([...(sum?.uncheckedKeys ?? []), ...result.uncheckedKeys])];
    const counts = (['added', 'matched', 'unmatched', 'updated'] as const).map((key) => [
      key,
      (sum?.[key] ?? 0) + result[key],
    ]);
    this.snapshots = {
      ...result,
      ...Object.fromEntries(counts),
      fileDeleted: sum?.fileDeleted || result.fileDeleted,
      unchecked: uncheckedKeys.length,
      uncheckedKeys,
    };
  }
}

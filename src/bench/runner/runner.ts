// The loop of every comparison, whether its trials run workloads or programs.
import { checksumFailures } from '../results/checksums.js';
import type { Heading } from '../results/heading.js';
import type { Results, Trial, TrialFailure, TrialIdentity } from '../results/result.js';
import { writeResults } from '../results/result-file.js';
import type { BenchOptions } from './options.js';

/** Knows how to run one kind of trial. An `Entry` is a place in its schedule. */
export interface TrialKind<Entry> {
  identify(entry: Entry): TrialIdentity;
  perform(entry: Entry): Promise<Trial | TrialFailure>;
}

const EMPTY_SHARD = 'There are more shards than rounds: this one is empty.';

/** Works through a schedule, one trial at a time. */
export class Runner<Entry> {
  readonly failures: TrialFailure[] = [];
  readonly warnings = new Set<string>();
  private readonly finished = new Map<Entry, Trial>();
  private readonly waiting: Entry[];
  private readonly kind: TrialKind<Entry>;

  constructor(
    private readonly entries: readonly Entry[],
    kindFor: (runner: Runner<Entry>) => TrialKind<Entry>,
    readonly options: Pick<BenchOptions, 'json' | 'trace' | 'signal' | 'onProgress'> = {},
  ) {
    this.waiting = [...entries];
    this.kind = kindFor(this);
    if (this.done) this.warnings.add(EMPTY_SHARD);
  }

  get trials(): Trial[] {
    return [...this.finished.values()];
  }

  get done(): boolean {
    return this.waiting.length === 0;
  }

  async runNext(): Promise<void> {
    const entry = this.waiting[0];
    const outcome = await this.kind.perform(entry);
    this.waiting.splice(this.waiting.indexOf(entry), 1);
    this.finished.delete(entry);
    if ('code' in outcome) this.failures.push(outcome);
    else this.finished.set(entry, outcome);
  }

  /** Saves the results after each trial. An abort ends the run with the trials that had finished. */
  async runAll(heading: Heading, moreWarnings: () => string[] = () => []): Promise<Results> {
    const { json, signal } = this.options;
    const save = (): Results => {
      const { trials, done: complete } = this;
      const warnings = [...moreWarnings(), ...this.warnings];
      const failures = [...this.failures, ...checksumFailures(trials)];
      const results = { ...heading, complete, warnings, failures, trials };
      if (json !== undefined) writeResults(json, results);
      return results;
    };
    let results: Results | undefined;
    try {
      for (; !this.done; results = save()) await this.runNext();
    } catch (thrown) {
      if (!signal?.aborted || thrown !== signal.reason) throw thrown;
    }
    return results ?? save();
  }

  /** Puts the finished trials that are `outdated` back at the head of the schedule. */
  repeat(outdated: (entry: Entry) => boolean): void {
    const entries = [...this.finished.keys()].filter((entry) => !this.waiting.includes(entry));
    this.waiting.unshift(...entries.filter(outdated));
  }

  reportProgress(entry: Entry, fraction: number, piloting = false): void {
    const trialsInAll = this.entries.length;
    const trialsDone = trialsInAll - this.waiting.length;
    const trial = this.kind.identify(entry);
    this.options.onProgress?.({ trial, trialsDone, trialsInAll, fraction, piloting });
  }
}

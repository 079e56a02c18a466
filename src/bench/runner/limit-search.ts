// The searches that give each contestant a limit of its own: `--min-heap` and `--equal-memory`.
import { Layout } from '../../base/layout.js';
import { largest } from '../statistics/statistics.js';
import type { Outcome } from '../trial/protocol.js';

/** Both searches stop within this factor of their goal. */
const PRECISION = 1.02;
/** A workload that leaks fills any heap, since its trial grows with the limit. */
const MOST_GROWTH = 16;

const ranOut = (outcome: Outcome<unknown>) =>
  'failure' in outcome && outcome.failure.code === 'ERR_HEAP_EXHAUSTED';

/** Returns the try at the smallest limit that finishes. Any failure but a full heap ends the search. */
export async function findMinHeap<Answer>(
  { startBytes, mostBytes }: { startBytes: number; mostBytes: number },
  tryAt: (limitBytes: number) => Promise<Outcome<Answer>>,
  liveBytesOf: (answer: Answer) => number,
): Promise<Outcome<Answer>> {
  let [tooSmall, enough] = [2 * Layout.BlockBytes, startBytes];
  let best = await tryAt(enough);
  while (ranOut(best) && 2 * enough <= Math.min(mostBytes, MOST_GROWTH * startBytes)) {
    [tooSmall, enough] = [enough, 2 * enough];
    best = await tryAt(enough);
  }
  while ('answer' in best) {
    tooSmall = Math.max(tooSmall, liveBytesOf(best.answer));
    // A heap grows by whole blocks.
    const middle = Math.round(Math.sqrt(tooSmall * enough) / Layout.BlockBytes) * Layout.BlockBytes;
    if (enough <= tooSmall * PRECISION || middle <= tooSmall || middle >= enough) break;
    const outcome = await tryAt(middle);
    if (ranOut(outcome)) tooSmall = middle;
    else [best, enough] = [outcome, middle];
  }
  return best;
}

interface Reading {
  readonly limitBytes: number;
  readonly peakBytes: number;
}

/** Gives the peak memory of a run at this limit, or null if the run failed. */
type MeasurePeak = (limitBytes: number) => Promise<number | null>;

const MOST_STEPS = 3;

/** The secant method. A byte of limit costs about one of memory, or two where it is mirrored. */
async function growTo(
  goalBytes: number,
  first: Reading,
  measurePeak: MeasurePeak,
): Promise<number> {
  const miss = ({ peakBytes }: Reading) => Math.abs(Math.log(peakBytes / goalBytes));
  let [last, best, slope] = [first, first, 1];
  for (let step = 0; step < MOST_STEPS && miss(best) > Math.log(PRECISION); step++) {
    const limitBytes = Math.round(last.limitBytes + (goalBytes - last.peakBytes) / slope);
    const peakBytes = limitBytes > first.limitBytes ? await measurePeak(limitBytes) : null;
    if (peakBytes === null) break;
    const seen = (peakBytes - last.peakBytes) / (limitBytes - last.limitBytes);
    slope = Math.min(3, Math.max(0.5, seen));
    last = { limitBytes, peakBytes };
    if (miss(last) < miss(best)) best = last;
  }
  return best.limitBytes;
}

/** For each rival, the limit at which it takes as much memory as the hungriest does at `limitBytes`. */
export async function equaliseMemory<Rival>(
  rivals: readonly Rival[],
  limitBytes: number,
  measurePeak: (rival: Rival, limitBytes: number) => Promise<number | null>,
): Promise<Map<Rival, number>> {
  const peaks = new Map<Rival, number>();
  for (const rival of rivals) {
    const peakBytes = await measurePeak(rival, limitBytes);
    if (peakBytes !== null) peaks.set(rival, peakBytes);
  }
  const goalBytes = largest([...peaks.values()]);
  const limits = new Map<Rival, number>();
  for (const [rival, peakBytes] of peaks) {
    limits.set(
      rival,
      await growTo(goalBytes, { limitBytes, peakBytes }, (at) => measurePeak(rival, at)),
    );
  }
  return limits;
}

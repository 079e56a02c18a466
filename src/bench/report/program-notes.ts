// What a reader must know to understand a real program's figures, and why `fork` may gain nothing.
import { formatMs, plural } from '../../formats/numbers.js';
import type { InPlaceReason, Trial } from '../results/result.js';
import { BOEHM, marksInPlace } from '../results/roles.js';
import { largest } from '../statistics/statistics.js';
import { type ContestantSummary, medianOf } from './contestant-summary.js';
import type { CellSummary } from './summary.js';

type Cycles = Trial['cycles'];

/** A clone that failed has a note of its own, which quotes the fallback. */
const REASONS: Readonly<Record<Exclude<InPlaceReason, 'failed'>, string>> = {
  links:
    'disappearing links had to be cleared, and there was no write watch for them (`forkmark doctor` says if this machine has one; long links never use it)',
  cheap: 'a fork would have been dearer than the mark, with so little to mark',
  'heap-limit':
    "the maximum heap size (GC_MAXIMUM_HEAP_SIZE, or the program's own) left no room to allocate during a mark",
  unsafe: 'a clone is not safe here, as under a seccomp filter or Valgrind',
  requested: 'the heap was exhausted, so the program could not run on during the mark',
};

const longestOf = (cycles: Cycles) => largest(cycles.map(({ longestPauseMs }) => longestPauseMs));

/** A reason is given if it set a long pause or most of the cycles. Every heap starts out cheap. */
function inPlaceNotes(label: string, automatic: Cycles): string[] {
  return Object.entries(REASONS).flatMap(([reason, why]) => {
    const own = automatic.filter(({ inPlaceReason }) => inPlaceReason === reason);
    const matters = longestOf(own) >= longestOf(automatic) / 2 || own.length > automatic.length / 2;
    if (own.length === 0 || !matters) return [];
    const share = `${own.length} of ${plural(automatic.length, 'automatic cycle')}`;
    return `${label} marked in place in ${share}, pausing up to ${formatMs(longestOf(own))}: ${why}.`;
  });
}

function dearForkNote(label: string, automatic: Cycles): string[] {
  const cloned = automatic.filter(({ inPlace }) => inPlace === false);
  const captureMs = medianOf(cloned, (cycle) => cycle.captureMs);
  const markMs = medianOf(cloned, (cycle) => cycle.markMs);
  if (captureMs === null || markMs === null || captureMs < markMs / 2) return [];
  return [
    `${label} gains little from its clones: a fork took ${formatMs(captureMs)}, to spare a mark of ${formatMs(markMs)}.`,
  ];
}

/** A clone spares the program nothing while the program stands and waits for it. */
function waitNote(label: string, automatic: Cycles, { environment }: Trial): string[] {
  const waited = automatic.filter(
    (c) => c.inPlace === false && Math.min(c.waitMs, c.longestPauseMs) > c.markMs / 2,
  );
  if (waited.length === 0 || longestOf(waited) < longestOf(automatic) / 2) return [];
  const why = environment?.GC_MAXIMUM_HEAP_SIZE
    ? 'allocation outran the mark, or reached the maximum heap size'
    : 'allocation outran the mark';
  return [
    `${label} waited for its clone in ${plural(waited.length, 'cycle')}, pausing up to ${formatMs(longestOf(waited))}: ${why}.`,
  ];
}

function contestantNotes(contestant: ContestantSummary): string[] {
  const { label, collector, trials } = contestant;
  const automaticIn = ({ cycles }: Trial) => cycles.filter(({ trigger }) => trigger !== 'explicit');
  // A server that completed no cycle at all has a note on its run under load.
  const idle = trials.filter(
    (t) => automaticIn(t).length === 0 && t.underLoad?.cycles !== 0,
  ).length;
  const automatic =
    collector === BOEHM || marksInPlace(contestant) ? [] : trials.flatMap(automaticIn);
  return [
    ...(idle > 0 ? [`${label} completed no automatic cycle in ${plural(idle, 'trial')}.`] : []),
    ...inPlaceNotes(label, automatic),
    ...dearForkNote(label, automatic),
    ...waitNote(label, automatic, trials[0]),
  ];
}

export function programCaveats({ contestants }: CellSummary): string[] {
  const [{ program, underLoad }] = contestants[0].trials;
  if (!program) return [];
  return [
    ...contestants.flatMap(contestantNotes),
    contestants.some(({ longestExplicitPauseMs }) => longestExplicitPauseMs) &&
      'The longest pause leaves out explicit ones: collections that the program asked for itself. Those always mark in place.',
    !underLoad &&
      "A pause is not a latency: a server's clients also wait for sweeping, page faults and the queue behind a pause. --url or --load measures that.",
  ].flatMap((note) => note || []);
}

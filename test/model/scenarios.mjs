// What the model test runs. A plan has the heap's `options`, the program's sizes, the weights of the
// `events` between its steps, and `goals`: a run goes on until it has seen that much of each.
import { constants } from 'node:os';
import { armFault, collecting, concurrent } from '../support/heaps.mjs';
import { oneOf } from './factory.mjs';

const KiB = 2 ** 10;
const MiB = 2 ** 20;

const SMALL = { shapes: 32, liveBytes: 2 * MiB, largestBytes: 200 * KiB };
const EVENTS = { safepoint: 160, turn: 20, burst: 4, collect: 4, collectSync: 1 };

/** A late marker sees the heap after many of the mutator's steps; a prompt one races with them. */
const delayMarker = (random) => armFault('markDelayMs', oneOf(random, [0, 0, 2, 8, 25]), 1);

const whileMarking = (collector, steps) =>
  concurrent.includes(collector) ? { marking: steps } : {};

export const SCENARIOS = {
  /** Hundreds of shapes and objects larger than a chunk, with cycles that the heap starts. */
  full: {
    collectors: collecting,
    plan: ({ collector, seed }) => ({
      options: { limit: 40 * MiB, auto: seed % 2 === 0 },
      shapes: 300,
      liveBytes: 40 * MiB,
      largestBytes: 3 * MiB,
      events: { safepoint: 40, turn: 4, burst: 1 },
      beforeSafepoint: delayMarker,
      goals: { steps: 5000, shapes: 300, fullness: 0.95, ...whileMarking(collector, 500) },
    }),
  },

  /** Many short cycles. With no verifier, only the model can notice a wrong mark. */
  brisk: {
    collectors: collecting,
    plan: ({ collector, seed }) => ({
      ...SMALL,
      options: { limit: 12 * MiB, auto: seed % 2 === 1, checked: seed % 3 > 0 },
      events: EVENTS,
      beforeSafepoint: delayMarker,
      goals: { cycles: 30, ...whileMarking(collector, 2000) },
    }),
  },

  verified: {
    collectors: collecting,
    plan: ({ collector, seed }) => ({
      ...SMALL,
      options: { limit: 12 * MiB, verify: true, markThreads: 1 + (seed % 3) },
      events: EVENTS,
      beforeSafepoint: delayMarker,
      goals: { cycles: 15, ...whileMarking(collector, 1000) },
    }),
  },

  /** Captures fail, markers give up half way, and clones are killed. */
  failing: {
    collectors: concurrent,
    plan: ({ seed }) => ({
      ...SMALL,
      options: { limit: 10 * MiB, auto: seed % 2 === 0, markThreads: 1 + (seed % 2) },
      events: { ...EVENTS, killClone: 3 },
      beforeSafepoint(random) {
        delayMarker(random);
        for (const call of ['mark', 'fork', 'mremap', 'freeze', 'pagemap', 'thaw'])
          armFault(call, constants.errno.ENOMEM, random.int(call === 'mark' ? 4 : 10) ? 0 : 1);
      },
      fallbacks: ['ERR_MARKER_DIED', 'ERR_CAPTURE_FAILED', 'ERR_READ_FAILED'],
      goals: { cycles: 20, fallbacks: 6 },
    }),
  },

  stressed: {
    collectors: collecting,
    plan: () => ({
      ...SMALL,
      options: { limit: 12 * MiB, stress: true },
      events: { safepoint: 4, turn: 1 },
      goals: { cycles: 40 },
    }),
  },

  uncollected: {
    collectors: ['none'],
    plan: () => ({
      ...SMALL,
      options: { limit: 256 * MiB },
      events: EVENTS,
      goals: { steps: 3000 },
    }),
  },
};

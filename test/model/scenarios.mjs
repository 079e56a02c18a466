// What the model test runs. A plan has the heap's `options`, the program's sizes, the weights of the
// `events` between its steps, and `goals`: a run goes on until it has seen that much of each.
// A goal that is named after a phase counts the program's steps in that phase.
import { constants } from 'node:os';
import { policies } from 'forkmark';
import { armFault, collecting, concurrent, defined, whyNoWriteWatch } from '../support/heaps.mjs';
import { hesitant, textbook } from './defined.mjs';
import { oneOf } from './factory.mjs';

const KiB = 2 ** 10;
const MiB = 2 ** 20;

export const LAYOUTS = ['inline', 'split'];

const SMALL = { shapes: 48, liveBytes: 2 * MiB, largestBytes: 200 * KiB };
const EVENTS = {
  safepoint: 320,
  turn: 40,
  burst: 8,
  flood: 8,
  collect: 8,
  collectSync: 2,
  dropMost: 1,
};
const FAILING_CALLS = ['fork', 'mremap', 'freeze', 'pagemap', 'thaw', 'scanWritten'];

const coin = (random) => random.int(2) === 0;

/** A late marker sees the heap after many of the mutator's steps; a prompt one races with them. */
const delayMarker = (random) => armFault('markDelayMs', oneOf(random, [0, 0, 2, 8, 25]));

const whileMarking = (collector, steps) =>
  concurrent.includes(collector) ? { marking: steps } : {};

const anyPolicy = (random) =>
  oneOf(random, [
    policies.latest(),
    policies.proportional(1.5),
    { startAtBytes: () => 0 },
    { startAtBytes: () => Infinity },
    { startAtBytes: ({ limitBytes }) => random() * 2 * limitBytes },
  ]);

/** Every cycle is prepared, since there is no `collect()`, which captures a small heap at once. */
const preparedCycles = (random) => ({
  ...SMALL,
  liveBytes: 6 * MiB,
  options: { limit: 24 * MiB, verify: true, policy: { startAtBytes: () => 0 }, auto: coin(random) },
  events: { safepoint: 200, turn: 10, burst: 30, dropMost: 1 },
});

export const SCENARIOS = {
  /** Hundreds of shapes and objects larger than a chunk, with cycles that the heap starts. */
  full: {
    collectors: collecting,
    plan: (collector, random) => ({
      options: { limit: 40 * MiB, auto: coin(random) },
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
    plan: (collector, random) => ({
      ...SMALL,
      options: {
        limit: 12 * MiB,
        auto: coin(random),
        checked: coin(random),
        policy: anyPolicy(random),
      },
      events: EVENTS,
      beforeSafepoint: delayMarker,
      goals: { cycles: 25, ...whileMarking(collector, 1500) },
    }),
  },

  verified: {
    collectors: collecting,
    plan: (collector, random) => ({
      ...SMALL,
      options: { limit: 12 * MiB, verify: true, markThreads: 1 + random.int(3) },
      events: EVENTS,
      beforeSafepoint: delayMarker,
      goals: { cycles: 10, ...whileMarking(collector, 600) },
    }),
  },

  /** Captures fail, markers give up half way, and clones are killed. */
  failing: {
    collectors: concurrent,
    plan: (_, random) => ({
      ...SMALL,
      options: { limit: 10 * MiB, auto: coin(random), markThreads: 1 + random.int(2) },
      events: { ...EVENTS, killClone: 6 },
      beforeSafepoint() {
        delayMarker(random);
        armFault('mark', 1, Number(random.int(4) === 0));
        for (const call of FAILING_CALLS)
          armFault(call, constants.errno.ENOMEM, Number(random.int(10) === 0));
      },
      fallbacks: ['ERR_MARKER_DIED', 'ERR_CAPTURE_FAILED', 'ERR_READ_FAILED'],
      goals: { cycles: 20, fallbacks: 6 },
    }),
  },

  /** Writes race with each round of the copy, which is sometimes held back so that they win. */
  racing: {
    collectors: whyNoWriteWatch() === null ? ['copy'] : [],
    plan: (_, random) => ({
      ...preparedCycles(random),
      beforeSafepoint: () => armFault('copyDelayMs', oneOf(random, [0, 0, 1, 4])),
      goals: { cycles: 12, preparing: 3000 },
    }),
  },

  /** The OS refuses the write watch. On Windows it cannot. */
  unwatched: {
    collectors: process.platform === 'win32' ? [] : ['copy'],
    plan: (_, random) => ({
      ...preparedCycles(random),
      beforeOpening: () => armFault('writeWatch', constants.errno.EPERM),
      goals: { cycles: 12, handicaps: 1 },
    }),
  },

  /** Snapshots are taken and restored in each phase, and in any order. */
  restored: {
    collectors: [...collecting, 'none'],
    plan(collector, random) {
      const phases = [
        'idle',
        ...(collector === 'none' ? [] : ['sweeping']),
        ...Object.keys(whileMarking(collector)),
      ];
      const goals = phases.flatMap((phase) => [
        `captures while ${phase}`,
        `restores while ${phase}`,
      ]);
      return {
        ...SMALL,
        liveBytes: MiB,
        options: {
          limit: (collector === 'none' ? 256 : 12) * MiB,
          verify: coin(random),
          auto: coin(random),
        },
        events: { ...EVENTS, safepoint: 120, collect: 16, capture: 8, restore: 5 },
        beforeSafepoint: delayMarker,
        goals: { steps: 2000, ...Object.fromEntries(goals.map((goal) => [goal, 2])) },
      };
    },
  },

  /** A collector in TypeScript takes short steps, and now and then throws, or is restored. */
  stepped: {
    collectors: defined,
    plan(collector, random) {
      const hasNursery = collector === 'generational';
      return {
        ...SMALL,
        options: {
          collector: hesitant(collector, random),
          parameters: hasNursery ? { nurseryMiB: oneOf(random, [1 / 8, 1 / 2]) } : {},
          limit: 12 * MiB,
          auto: coin(random),
          checked: coin(random),
          verify: coin(random),
          policy: hasNursery ? policies.latest() : anyPolicy(random),
        },
        events: { ...EVENTS, flood: 1, collect: hasNursery ? 2 : 8, capture: 1, restore: 1 },
        beforeSafepoint: delayMarker,
        fallbacks: ['ERR_COLLECTOR_FAILED'],
        goals: {
          cycles: 10,
          marking: 1000,
          'restores while marking': 1,
          ...(hasNursery && { 'nursery cycles': 10, 'restores while idle': 1 }),
        },
      };
    },
  },

  /** The manual's collector, which marks in JavaScript, runs on the back end of `stw`. */
  textbook: {
    collectors: ['stw'],
    plan: (_, random) => ({
      ...SMALL,
      options: { collector: textbook(), limit: 12 * MiB, verify: coin(random) },
      events: { ...EVENTS, flood: 1, collect: 40 },
      goals: { cycles: 6, marking: 600 },
    }),
  },

  stressed: {
    collectors: collecting,
    plan: () => ({
      ...SMALL,
      options: { limit: 12 * MiB, stress: true },
      events: { safepoint: 4, turn: 1 },
      goals: { cycles: 25 },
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

const cellsIn = (layoutsOf) =>
  Object.entries(SCENARIOS).flatMap(([scenario, { collectors }], row) =>
    collectors.flatMap((collector, column) =>
      layoutsOf(row + column, collectors).map((layout) => ({ scenario, collector, layout })),
    ),
  );

/** Every scenario, under each of its collectors, in each layout. */
export const CELLS = cellsIn(() => LAYOUTS);

/**
 * For a second build of the addon. The layouts alternate as on a chessboard, so each scenario still
 * meets each of its collectors, and each scenario and each collector meets both layouts.
 */
export const HALF_OF_CELLS = cellsIn((square, collectors) =>
  collectors.length > 1 ? [LAYOUTS[square % 2]] : LAYOUTS,
);

// One run of the model test: the random program, with safepoints and faults between its steps.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Heap, snapshot } from 'forkmark';
import { createRandom } from '../../dist/base/random.js';
import { disarmFaults, takeEveryMarkPath } from '../support/heaps.mjs';
import { oneOf } from './factory.mjs';
import { Model } from './model.mjs';
import { MUTATIONS, Mutator } from './mutator.mjs';
import { SCENARIOS } from './scenarios.mjs';

const BLOCK_BYTES = 2 ** 15;
/** The most that an object takes beyond what was asked for: an array of numbers' length. */
const HEADER_BYTES = 8;
const MOST_SNAPSHOTS = 3;
/** Only to end a run that is stuck. One takes seconds, but a loaded machine can make it minutes. */
export const GIVE_UP_MS = 200_000;

/** For each goal that only one phase can meet, the event that meets it. */
const STEERING = Object.fromEntries(
  ['idle', 'preparing', 'marking', 'sweeping'].flatMap((phase) => [
    [phase, 'burst'],
    [`captures while ${phase}`, 'capture'],
    [`restores while ${phase}`, 'restore'],
  ]),
);

const weighted = (weights) =>
  Object.entries(weights).flatMap(([name, weight]) => new Array(weight).fill(name));

class Run {
  /** What has happened, to be held against the scenario's goals. */
  seen = { steps: 0, cycles: 0, fallbacks: 0, exhaustions: 0, fullness: 0, shapes: 0 };
  lastAudit = { cycles: 0, steps: 0, objects: 0 };
  snapshots = [];
  pending = null;
  failure = null;

  constructor(heap, scenario, random) {
    Object.assign(this, { heap, scenario, random, model: new Model(heap) });
    this.mutator = new Mutator(this.model, random, scenario);
    this.seen.handicaps = Number(heap.stats().collectorNote !== null);
    this.mutations = weighted(MUTATIONS);
    this.events = weighted(scenario.events);
    heap.on('cycle', ({ fallback, trigger }) => {
      this.seen.cycles++;
      this.count(`${trigger} cycles`);
      if (fallback === null) return;
      this.seen.fallbacks++;
      if (!scenario.fallbacks?.includes(fallback.code))
        this.failure ??= new Error(fallback.message);
    });
  }

  get unmet() {
    const { goals } = this.scenario;
    return Object.keys(goals).filter((name) => !(this.seen[name] >= goals[name]));
  }

  /** A short phase seldom meets a rare event. Once nothing else is left to see, chance gets help. */
  nextEvent(unmet) {
    const { random } = this;
    if (unmet.every((name) => name in STEERING) && random.int(4) === 0) {
      const goal = oneOf(
        random,
        unmet.filter((name) => name.endsWith(this.heap.phase)),
      );
      if (goal !== undefined) return STEERING[goal];
    }
    return oneOf(random, this.events);
  }

  async play() {
    const { heap, model, seen } = this;
    const deadlineMs = Date.now() + GIVE_UP_MS;
    for (let { unmet } = this; unmet.length > 0; unmet = this.unmet) {
      if (Date.now() > deadlineMs) {
        const goals = unmet.map((name) => `${name} ${this.scenario.goals[name]}`);
        assert.fail(`the run never reached ${goals.join(' and ')}`);
      }
      this.mutate(1 + this.random.int(8));
      // An `await` lets a promise settle, but gives the event loop no turn.
      await this[this.nextEvent(unmet)]();
      if (this.failure !== null) throw this.failure;
      // After a cycle, but not so often that a large heap is audited more than it is changed.
      const { cycles, steps, objects } = this.lastAudit;
      if (seen.cycles > cycles && seen.steps > steps + objects / 40) this.audited(model.audit());
    }
    model.locals = [];
    await this.pending;
    if (this.failure !== null) throw this.failure;
    disarmFaults();
    model.collectAndAudit();
    model.drain(this.scenario.options);
    assert.equal(heap.stats().clonePid, null, 'a clone is left');
  }

  count(what) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  mutate(count) {
    const { heap, seen, mutator, random } = this;
    for (let i = 0; i < count; i++) {
      seen.steps++;
      this.count(heap.phase);
      try {
        const wanting = mutator.liveBytes < 0.8 * mutator.targetBytes && random.int(2) === 0;
        mutator[wanting ? 'grow' : oneOf(random, this.mutations)]();
      } catch (thrown) {
        if (thrown.code !== 'ERR_HEAP_EXHAUSTED') throw thrown;
        this.exhausted(thrown);
        break;
      }
    }
    const { footprintBytes, limitBytes } = heap.stats();
    seen.fullness = Math.max(seen.fullness, footprintBytes / limitBytes);
    seen.shapes = this.mutator.factory.shapes.length;
  }

  exhausted(error) {
    const { footprintBytes, limitBytes } = this.heap.stats();
    const { askedBytes } = this.mutator.factory;
    // Only an object of several blocks can fail for want of a run of them.
    const takesOneBlock = askedBytes < BLOCK_BYTES - HEADER_BYTES;
    if (takesOneBlock && footprintBytes + BLOCK_BYTES <= limitBytes) throw error;
    this.seen.exhaustions++;
    this.mutator.shed(0.15);
    // Once it has been full enough, leave room for cycles that run beside the program.
    if (this.seen.fullness >= (this.scenario.goals.fullness ?? 0))
      this.mutator.targetBytes = Math.min(this.mutator.targetBytes, this.mutator.liveBytes);
    this.safepoint();
  }

  audited(live) {
    this.lastAudit = { ...this.seen, objects: live.size };
    this.mutator.liveBytes = [...live].reduce((sum, node) => sum + node.sizeBytes, 0);
  }

  // The events, which a scenario names.

  safepoint() {
    this.scenario.beforeSafepoint?.(this.random);
    this.model.safepoint();
  }

  turn() {
    this.model.locals = [];
    return nextTurn();
  }

  collect() {
    this.scenario.beforeSafepoint?.(this.random);
    this.pending ??= this.model
      .collect()
      .catch((thrown) => {
        this.failure ??= thrown;
      })
      .finally(() => {
        this.pending = null;
      });
  }

  collectSync() {
    this.audited(this.model.collectAndAudit());
  }

  /** No safepoint for long, so the marker runs out of work while the log still grows. */
  burst() {
    if (this.heap.phase !== 'idle') this.mutate(150);
  }

  flood() {
    if (this.heap.phase === 'marking') this.mutator.flood();
  }

  /** So that chunks go back to the OS, and are taken again. */
  dropMost() {
    this.mutator.shed(0.9);
  }

  capture() {
    if (this.snapshots.length === MOST_SNAPSHOTS) this.snapshots.shift().snap.release();
    const snap = snapshot.capture({ heaps: [this.heap] });
    this.snapshots.push({ snap, twins: [this.model.save(), this.mutator.save()] });
    this.count(`captures while ${this.heap.phase}`);
  }

  restore() {
    if (this.snapshots.length === 0) return;
    const { snap, twins } = oneOf(this.random, this.snapshots);
    this.count(`restores while ${this.heap.phase}`);
    snap.restore(this.heap);
    for (const restore of twins) restore();
    assert.equal(this.heap.phase, 'idle');
    this.audited(this.model.audit());
  }

  killClone() {
    const { clonePid } = this.heap.stats();
    try {
      if (clonePid !== null) process.kill(clonePid, 'SIGKILL');
    } catch (error) {
      // Windows refuses to end a process twice.
      if (process.platform === 'win32') return;
      // Under `pss` another thread ends the clone, and may have done so since the question.
      if (error.code !== 'ESRCH' || this.heap.stats().clonePid !== null) throw error;
    }
  }
}

/** Throws if the heap and the model ever disagree. Resolves to what the run has seen. */
export async function runModel({ scenario: name, collector, layout, seed }) {
  const random = createRandom(seed);
  const scenario = SCENARIOS[name].plan(collector, random);
  scenario.beforeOpening?.();
  const heap = new Heap({ collector, layout, ...scenario.options });
  const run = new Run(heap, scenario, random);
  const stopSteering = takeEveryMarkPath();
  try {
    await run.play();
    return run.seen;
  } catch (cause) {
    throw new Error(
      `At step ${run.seen.steps}, after ${run.seen.cycles} cycles: ${cause.message}\n` +
        "The seed fixes the program but not the marker's timing, so this repeats the run:\n" +
        `  npm run test:soak -- --scenario ${name} --collector ${collector} ` +
        `--layout ${layout} --seed ${seed}`,
      { cause },
    );
  } finally {
    stopSteering();
    disarmFaults();
    for (const { snap } of run.snapshots) snap.release();
    heap.close();
  }
}

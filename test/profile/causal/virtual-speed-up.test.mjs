// Harness: one-build
import assert from 'node:assert/strict';
import { MS, Simulation } from './simulation.mjs';

/** Each step, another thread collects for `helperMs` while this one works; then they meet. */
function lockstep(simulation, helperMs, ownMs, wait = (own, block) => own.wait(block)) {
  const [own, helper] = [simulation.thread(), simulation.thread()];
  return simulation.gains(() => {
    let done = false;
    own.notify();
    helper.delay.endWait(true);
    helper.stepBegan('sweep');
    simulation.after(helperMs * MS, () => {
      helper.stepEnded('sweep');
      helper.delay.beginWait();
      done = true;
    });
    simulation.spend(ownMs * MS);
    wait(own, () => simulation.spendUntil(() => done));
    own.progress('step');
  }).sweep;
}

describe('virtual speed-ups, on a simulated clock', () => {
  it("gives each of one thread's regions its share of the time", () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    const gains = simulation.gains(() => {
      thread.region('outer', () => {
        simulation.spend(2 * MS);
        thread.region('inner', () => thread.region('inner', () => simulation.spend(4 * MS)));
      });
      simulation.spend(4 * MS);
      thread.progress('step');
    });
    assert.deepEqual(gains, { outer: [15, 30, 45, 60], inner: [10, 20, 30, 40] });
  });

  it('gives page faults the time that they add to operations, and none of a step', () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    let faults = 0;
    const gains = simulation.gains(() => {
      simulation.spend(2 * MS);
      thread.batchEnded(1, faults);
      thread.stepBegan('sweep');
      simulation.spend(2 * MS);
      thread.stepEnded('sweep');
      simulation.spend(2 * MS + 4 * MS);
      faults += 100;
      thread.batchEnded(1, faults);
      thread.progress('step');
    });
    assert.deepEqual(gains, { faults: [10, 20, 30, 40], sweep: [5, 10, 15, 20] });
  });

  it('gains from the slower of two threads only until the other is slower', () => {
    assert.deepEqual(lockstep(new Simulation(), 10, 6), [25, 40, 40, 40]);
  });

  it('gains nothing from the faster of two threads', () => {
    assert.deepEqual(lockstep(new Simulation(), 6, 10), [0, 0, 0, 0]);
  });

  it('carries a pause that overshot over to the next debt', () => {
    assert.deepEqual(lockstep(new Simulation({ overshootNs: 0.3 * MS }), 6, 10), [0, 0, 0, 0]);
  });

  it('gives no credit for a wait that timed out', () => {
    const timedOut = (own, block) => own.wait(() => block() ?? 'timed-out');
    // Of the 2.5 ms that the other thread earns, 0.5 ms fall into the wait.
    assert.deepEqual(lockstep(new Simulation({ percents: [25] }), 10, 6, timedOut), [20]);
  });

  it('counts a region that was entered before the experiment began', () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    const step = () => {
      simulation.spend(MS);
      thread.progress('step');
    };
    const gains = thread.region('everything', () => simulation.gains(step));
    assert.deepEqual(gains, { everything: [25, 50, 75, 100] });
  });

  it("credits the event loop's sleep when another thread ends it", () => {
    const simulation = new Simulation();
    let idleNs = 0;
    const [own, helper] = [simulation.thread(() => idleNs), simulation.thread()];
    const gains = simulation.gains(() => {
      simulation.spend(2 * MS);
      helper.region('reply', () => simulation.spend(8 * MS));
      idleNs += 8 * MS;
      own.delay.wokenInLoop();
      own.progress('step');
    });
    assert.deepEqual(gains, { reply: [20, 40, 60, 80] });
  });

  it('measures latency between begin and end alone', () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    const gains = simulation.gains(() => {
      thread.region('between', () => simulation.spend(7 * MS));
      thread.begin('request');
      thread.region('during', () => simulation.spend(4 * MS));
      simulation.spend(MS);
      thread.end('request');
    });
    assert.deepEqual(gains, { during: [20, 40, 60, 80], between: [0, 0, 0, 0] });
  });

  it('counts every visit when visits are too close to look at the clock', () => {
    const simulation = new Simulation({ percents: [50] });
    const thread = simulation.thread();
    const gains = simulation.gains(() => {
      thread.region('half', () => simulation.spend(1000));
      simulation.spend(1000);
      thread.progress('step');
    }, 0.25);
    assert.deepEqual(gains, { half: [25] });
  });

  it('fits experiments to whole cycles', () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    const gains = simulation.gains(() => {
      for (let i = 0; i < 300; i++) {
        simulation.spend(MS);
        thread.progress('step');
      }
      thread.stepBegan('mark');
      simulation.spend(200 * MS);
      thread.stepEnded('mark');
      thread.cycleEnded(null, { startedAtMs: 0, endedAtMs: 200 });
    }, 30);
    assert.deepEqual(gains, { mark: [10, 20, 30, 40] });
    assert.ok(simulation.experiments.every(({ counts: [step] }) => step.visits === 300));
  });

  it('leaves out candidates that `only` does not name', () => {
    const simulation = new Simulation({ only: ['b'] });
    const thread = simulation.thread();
    const gains = simulation.gains(() => {
      for (const name of ['a', 'b']) thread.region(name, () => simulation.spend(MS));
      thread.progress('step');
    }, 5);
    assert.deepEqual(Object.keys(gains), ['b']);
  });

  it('says once what it ignores', () => {
    const simulation = new Simulation();
    const thread = simulation.thread();
    for (let i = 0; i < 2000; i++) {
      thread.progress(`request ${i}`);
      thread.end('never begun');
      thread.region('later', async () => {});
    }
    const warnings = simulation.reports.flatMap(({ warning }) => warning ?? []);
    assert.equal(warnings.length, 3);
    assert.match(
      warnings.join(),
      /no request in flight.*is async.*more than 256 throughput points/,
    );
  });
});

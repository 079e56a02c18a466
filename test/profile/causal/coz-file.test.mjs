// Harness: one-build
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { formatCoz } from '../../../dist/profile/causal/coz-file.js';
import { rank } from '../../../dist/profile/causal/ranking.js';
import { MS, Simulation } from './simulation.mjs';

const VIEWER = '/usr/share/coz-profiler/viewer/js/profile.js';

/** Coz's viewer's own reading: gains by candidate, point and speed-up. */
function view(text) {
  const Profile = runInNewContext(`${readFileSync(VIEWER, 'utf8')}\nProfile`);
  const warn = (title, message) => assert.fail(`${title}: ${message}`);
  return new Profile(text, null, null, () => 1, warn).getSpeedupData(5);
}

function simulate(regionName) {
  const simulation = new Simulation();
  const thread = simulation.thread();
  simulation.gains(() => {
    thread.begin('request');
    thread.region(regionName, () => simulation.spend(3 * MS));
    simulation.spend(MS);
    thread.end('request');
    thread.region('tidy', () => simulation.spend(6 * MS));
    thread.progress('step');
  });
  return simulation.experiments;
}

describe("profile.coz, in Coz's viewer (needs coz-profiler)", () => {
  before(function () {
    if (!existsSync(VIEWER) && !process.env.CI) this.skip();
  });

  it('shows the gains of the ranking, for throughput and latency, over appended runs', () => {
    const experiments = simulate('serve');
    const halves = [experiments.slice(0, 20), experiments.slice(20)];
    const viewed = view(halves.map((half) => formatCoz(half, new Date(), 'f00d')).join('\n'));
    const rankings = rank(experiments);
    assert.equal(rankings.flatMap(({ curves }) => curves).length, 4);
    for (const { point, kind, curves } of rankings) {
      for (const { label, gains } of curves) {
        const { progress_points } = viewed.find(({ name }) => name === label);
        const { measurements } = progress_points.find(({ name }) => name === point);
        for (const [percent, { value }] of gains) {
          const seen = measurements.find(({ speedup }) => speedup === percent / 100);
          // The viewer plots the change in latency, which is negative for a gain.
          const gain = kind === 'latency' ? -seen.progress_speedup : seen.progress_speedup;
          assert.ok(Math.abs(gain - value) < 1e-4, `${label} at ${point}: ${gain}, not ${value}`);
        }
      }
    }
  });

  for (const [name, shown] of [
    ['a\tb=c\nd', 'a\\u0009b=c\\u000ad'],
    ['<b>', '‹b›'],
    ['constructor', 'constructor()'],
  ]) {
    it(`keeps the name ${JSON.stringify(name)} as text`, () => {
      const viewed = view(formatCoz(simulate(name), new Date(), 'f00d'));
      assert.deepEqual(Array.from(viewed, (each) => each.name).sort(), [shown, 'tidy'].sort());
    });
  }
});

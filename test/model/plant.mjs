// Plants each bug in a copy of dist/, the addon or libgc.so.1, and fails unless a model test finds every one.
import { spawnSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { THRIFTY_V8 } from '../harness/traits.mjs';
import { LIBGC_BUGS } from '../libgc/model/bugs.mjs';
import { huntInLibgc } from '../libgc/model/plant.mjs';
import { DistCopy } from '../support/dist-copy.mjs';
import { onLinux } from '../support/heaps.mjs';
import { buildPatched } from '../support/patched-build.mjs';
import { BUGS } from './bugs.mjs';
import { MARKER_BUGS } from './marker-bugs.mjs';
import { CELLS } from './scenarios.mjs';

const PATIENCE_MINUTES = 8;
/**
 * The model's own checks, a checked heap's and the verifier's. A broken patch gives none of them.
 * When the verifier runs in a turn of the event loop, its error is uncaught and so is no cause.
 */
const FINDING =
  /(?:\[cause\]: (?:AssertionError|InvalidRefError|VerificationError)|^VerificationError).*?: (.*)/m;

function patched(text, [target, replacement]) {
  const count = typeof target === 'string' ? text.split(target).length - 1 : +target.test(text);
  if (count === 1) return text.replace(target, replacement);
  throw new Error(`The patch no longer applies: ${target} occurs ${count} times.`);
}

function soak(copy, run, minutes, env = {}) {
  const args = Object.entries({ ...run, minutes, from: 1 }).map(
    ([name, value]) => `--${name}=${value}`,
  );
  return spawnSync(process.execPath, [...THRIFTY_V8, copy.pathOf('test/model/soak.mjs'), ...args], {
    env: { ...process.env, ...env },
    encoding: 'utf8',
    timeout: (minutes + 2) * 60_000,
    killSignal: 'SIGKILL',
  });
}

function hunt(copy, { file, replace, run }) {
  if (!CELLS.some((cell) => Object.keys(run).every((key) => cell[key] === run[key])))
    return `skipped, since '${run.scenario}' cannot run under ${run.collector} here`;
  copy.rewrite(`dist/${file}`, (text) => patched(text, replace));
  const outcome = soak(copy, run, PATIENCE_MINUTES);
  copy.rewrite(`dist/${file}`, (text) => text);
  return findingOf(outcome);
}

function huntInMarker(copy, { file, unit, replace, run }) {
  const output = join(mkdtempSync(copy.pathOf('marker-')), 'forkmark_test.node');
  const plan = { file, unit, target: 'common', library: 'forkmark_test.node', output };
  const addon = buildPatched(plan, (text) => patched(text, replace));
  return findingOf(soak(copy, run, PATIENCE_MINUTES, { FORKMARK_ADDON: addon }));
}

function findingOf({ status, signal, stdout, stderr }) {
  if (status === 0) throw new Error(`It survived. ${stdout.trimEnd().split('\n').at(-1)}`);
  const finding = FINDING.exec(stderr)?.[1];
  if (finding === undefined || finding.startsWith('the run never reached'))
    throw new Error(`The run failed in another way (${signal ?? status}):\n${stderr}`);
  return `found in run ${stdout.split('\n').length}: ${finding}`;
}

const hunts = new Map(Object.entries(BUGS).map(([name, bug]) => [name, (copy) => hunt(copy, bug)]));
for (const [name, bug] of Object.entries(onLinux ? MARKER_BUGS : {}))
  hunts.set(`the marker: ${name}`, (copy) => huntInMarker(copy, bug));
for (const [name, bug] of Object.entries(onLinux ? LIBGC_BUGS : {}))
  hunts.set(`libgc.so.1: ${name}`, () => huntInLibgc(bug, (text) => patched(text, bug.replace)));

const names = [...hunts.keys()].filter((name) => name.includes(process.argv[2] ?? ''));
if (names.length === 0) throw new Error(`No bug's name contains '${process.argv[2]}'.`);
const copy = new DistCopy();
try {
  const control = soak(copy, { scenario: 'brisk', collector: 'stw' }, 0.001);
  if (control.status !== 0) throw new Error(`It fails with no bug planted:\n${control.stderr}`);
  for (const name of names) {
    try {
      console.log(`${name}\n    ${hunts.get(name)(copy)}`);
    } catch (thrown) {
      console.log(`${name}\n    FAILED. ${thrown.message}`);
      process.exitCode = 1;
    }
  }
} finally {
  copy.remove();
}

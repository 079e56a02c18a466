// Compiles the model test of libgc.so.1 (see model.h), and runs it once.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../../scripts/build/native-files.mjs';
import { compileProgram, holdClones, runFile } from '../support/programs.mjs';

const folder = join(root, 'test/libgc/model');

/** What a run may include, each with the tallies that show that the run has reached it. */
export const FEATURES = {
  procedures: ['slot cleared'],
  vtables: [],
  cancellation: ['cancelled'],
  'wiped-roots': [],
  'uninherited-roots': [],
  'shared-roots': [],
  'main-thread-exit': [],
  links: ['link followed', 'short link cleared'],
  'long-links': ['long link cleared'],
  frees: ['freed'],
  finalizers: ['finalized', 'resurrected'],
  'finalizers-on-demand': [],
  'opaque-finalizers': [],
  'hidden-pointers': ['revealed'],
  'paired-events': [],
  'allocating-events': [],
  disabling: ['disabled'],
  kills: [],
  refusals: ['refused'],
  'inherited-refusals': [],
};

/** Stress collects after far less allocation, so each step leaves less garbage. */
const litterBytesIn = (mode) => (mode === 'stress' ? 4096 : 16384);

/**
 * Returns the `finding` if the run failed, and otherwise its `tallies` and `cycles`. `ours`
 * replaces the test build's libgc.so.1.
 */
export function runModel({ seed, mode, features, markers, steps, ours }) {
  const sources = readdirSync(folder).filter((file) => file.endsWith('.c'));
  const program = compileProgram(
    'model',
    sources.map((file) => join(folder, file)),
  );
  // Under Boehm a callback that allocates waits for a lock that its own thread holds.
  const included = features.filter((name) => mode !== 'boehm' || name !== 'allocating-events');
  const env = {
    ...(mode === 'boehm' ? {} : holdClones(1)),
    GC_MARKERS: markers,
    MODEL_SEED: seed,
    MODEL_STEPS: steps,
    MODEL_LITTER_BYTES: litterBytesIn(mode),
    MODEL_FEATURES: `,${included.join(',')},`,
  };
  const { status, lines, cycles, stderr, story } = runFile(program, 'model', mode, { env, ours });
  if (status !== 0 || lines.pop() !== 'passed')
    return { finding: stderr.split('\n')[0] || story.split(':')[0], story };
  const tallies = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { tallies, cycles, story };
}

/** Like `runModel`, for a run that must pass. */
export function passModel(run) {
  const result = runModel(run);
  assert.equal(result.finding, undefined, result.story);
  return result;
}

// Runs links.c under Boehm and under `fork`, in turns, and prints the medians of three.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { median } from '../../dist/bench/statistics/statistics.js';
import { root } from '../../scripts/build/native-files.mjs';

const program = join(root, '.cache/links');
mkdirSync(join(root, '.cache'), { recursive: true });
execFileSync('cc', ['-O2', join(root, 'bench/libgc/links.c'), '-o', program, '-lgc']);

const LIBRARIES = { boehm: '', fork: join(root, 'build/Release/libgc') };
const trials = { boehm: [], fork: [] };
for (let trial = 0; trial < 3; trial++) {
  for (const [name, LD_LIBRARY_PATH] of Object.entries(LIBRARIES)) {
    const env = { ...process.env, LD_LIBRARY_PATH };
    trials[name].push(JSON.parse(execFileSync(program, { env })));
  }
}
for (const [name, own] of Object.entries(trials)) {
  const of = (field) => median(own.map((figures) => figures[field]));
  console.log(
    `${name}: longest operation ${of('worstMs')} ms, GC_gcollect ${of('collectMs')} ms, ${of('clearedLinks')} links cleared`,
  );
}

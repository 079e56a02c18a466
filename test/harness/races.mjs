// Runs the marker under ThreadSanitizer (Linux; g++ or clang++, chosen by CXX).
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { root, sourcesTagged, writeLayoutHeader } from '../../scripts/build/native-files.mjs';
import { run } from '../../scripts/build/run.mjs';

const NEEDED =
  /\/(marker|mark_bits|kernels|kernels_linux|waiting_refs|marker_probe|delay_ledger|backend|registry|(thread|barrier)_backend|heap_memory|background_thread|(child|clock|memory|seccomp|threads|threads_clone|faults|test_hooks)_[a-z]+)\.cc$/;

const sources = sourcesTagged('any', 'posix', 'linux', 'release').filter((file) =>
  NEEDED.test(file),
);
const flags = [
  '-std=gnu++20',
  '-O1',
  '-g',
  '-fsanitize=thread',
  '-pthread',
  '-Inative',
  `-I${writeLayoutHeader()}`,
];
mkdirSync(join(root, 'build'), { recursive: true });
// As one unit, since most of the time for a file goes into the standard headers.
const included = sources.flatMap((file) => ['-include', file]);
run(process.env.CXX ?? 'g++', [...flags, ...included, 'test/native/races.cc', '-o', 'build/races']);
// Older sanitizers cannot cope with the address randomisation of newer kernels.
run('setarch', ['--addr-no-randomize', 'build/races'], {
  env: { ...process.env, TSAN_OPTIONS: 'halt_on_error=1' },
});

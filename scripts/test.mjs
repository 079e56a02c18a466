// Runs mocha on the test build. `--portable` takes the build without Linux-only calls instead.
// Other arguments go to mocha; without a file among them, every test runs.
// `--program FILE`, as the first argument, runs that in mocha's place.
import { join } from 'node:path';
import { root } from './native-files.mjs';
import { run } from './run.mjs';

/** Slow tests of JavaScript that is the same on every build. */
const JAVASCRIPT_ONLY = ['test/graph/**', 'test/report/**', 'test/collect/exceptions.test.mjs'];

const args = process.argv.slice(2).filter((arg) => arg !== '--portable');
const addon = process.argv.includes('--portable') ? 'forkmark_portable' : 'forkmark_test';
if (!args.some((arg) => arg.startsWith('test'))) {
  args.push('test/**/*.test.mjs');
  if (addon === 'forkmark_portable')
    args.push(...JAVASCRIPT_ONLY.map((glob) => `--ignore=${glob}`));
}
const mocha = join(root, 'node_modules/mocha/bin/mocha.js');

run(process.execPath, args[0] === '--program' ? args.slice(1) : [mocha, ...args], {
  env: { ...process.env, FORKMARK_ADDON: join(root, 'build', 'Release', `${addon}.node`) },
});

// Runs mocha on the test build. `--portable` takes the build without Linux-only calls instead.
// Other arguments go to mocha; without a file among them, every test runs.
import { join } from 'node:path';
import { root } from './native-files.mjs';
import { run } from './run.mjs';

const args = process.argv.slice(2).filter((arg) => arg !== '--portable');
const addon = process.argv.includes('--portable') ? 'forkmark_portable' : 'forkmark_test';
if (!args.some((arg) => arg.startsWith('test'))) args.push('test/**/*.test.mjs');

run(process.execPath, [join(root, 'node_modules/mocha/bin/mocha.js'), ...args], {
  env: { ...process.env, FORKMARK_ADDON: join(root, 'build', 'Release', `${addon}.node`) },
});

// Builds the addon at install time. A failure does not stop the install: `forkmark doctor` and the
// file readers work without the addon, and everything else says how to build it.
import { spawnSync } from 'node:child_process';
import { gypEnvironment } from './native-files.mjs';

const { status } = spawnSync('node-gyp rebuild --jobs max', {
  shell: true,
  stdio: 'inherit',
  env: gypEnvironment(),
});
if (status !== 0) console.error("forkmark's addon did not build. Run `npx forkmark doctor`.");

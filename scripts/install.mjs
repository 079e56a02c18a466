// Builds the addon, at install time or for `npm run compile`. A failure does not stop an install:
// `forkmark doctor` and the file readers work without the addon, and all else says how to build it.
import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync } from 'node:fs';
import { gypEnvironment } from './native-files.mjs';

// Where the package with prebuilt binaries keeps it.
if (existsSync('native/binding.gyp')) copyFileSync('native/binding.gyp', 'binding.gyp');

const builds = (flags = '') =>
  spawnSync(`node-gyp rebuild --jobs max ${flags}`, {
    shell: true,
    stdio: 'inherit',
    env: gypEnvironment(),
  }).status === 0;

if (!builds()) {
  // libgc.so.1 asks more of a system than the addon does: a static libstdc++.
  const addonAlone = process.platform === 'linux' && builds('-- -Dforkmark_libgc=0');
  const part = addonAlone ? 'libgc.so.1' : 'addon';
  console.error(`forkmark's ${part} did not build. Run \`npx forkmark doctor\`.`);
  if (process.env.npm_lifecycle_event === 'compile') process.exitCode = 1;
}

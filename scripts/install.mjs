// Builds the addon at install time. A failure does not stop the install: `forkmark doctor` and the
// file readers work without the addon, and everything else says how to build it.
import { spawnSync } from 'node:child_process';
import { gypEnvironment } from './native-files.mjs';

const builds = (flags = '') =>
  spawnSync(`node-gyp rebuild --jobs max ${flags}`, {
    shell: true,
    stdio: 'inherit',
    env: gypEnvironment(),
  }).status === 0;

if (!builds()) {
  // libgc.so.1 asks more of a system than the addon does: glibc, and a static libstdc++.
  const addonAlone = process.platform === 'linux' && builds('-- -Dforkmark_libgc=0');
  const part = addonAlone ? 'libgc.so.1' : 'addon';
  console.error(`forkmark's ${part} did not build. Run \`npx forkmark doctor\`.`);
}

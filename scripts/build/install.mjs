// Builds the addon, at install time or for `npm run compile`. A failure does not stop an install:
// `forkmark doctor` and the file readers work without the addon, and all else says how to build it.
import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { gypEnvironment } from './native-files.mjs';

// Where the package with prebuilt binaries keeps it. Left at the top, it would act as an install script.
if (existsSync('native/binding.gyp')) {
  copyFileSync('native/binding.gyp', 'binding.gyp');
  process.on('exit', () => rmSync('binding.gyp'));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
}

function builds(flags = '') {
  const options = { shell: true, stdio: 'inherit', env: gypEnvironment() };
  const { status, signal } = spawnSync(`node-gyp rebuild --jobs max ${flags}`, options);
  if (signal) process.exit(1);
  return status === 0;
}

if (!builds()) {
  // libgc.so.1 asks more of a system than the addon does: a static libstdc++.
  const addonAlone = process.platform === 'linux' && builds('-- -Dforkmark_libgc=0');
  const part = addonAlone ? 'libgc.so.1' : 'addon';
  console.error(`forkmark's ${part} did not build. Run \`npx forkmark doctor\`.`);
  if (process.env.npm_lifecycle_event === 'compile') process.exitCode = 1;
}

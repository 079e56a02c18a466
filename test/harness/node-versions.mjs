// Runs the tests of snapshot.run() and `forkmark test` on the oldest and the newest supported Node.
// A clone relies on internals that differ between versions. One build of the addon serves them all.
import { join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';
import { run } from '../../scripts/build/run.mjs';
import { cachedPackage } from '../../scripts/package/cross.mjs';
import { testFiles } from './traits.mjs';

const VERSIONS = ['20.19.0', '26.15.1'];

const files = testFiles().filter((file) => /^test\/(snapshot\/run|testing\/suite-node)/.test(file));
for (const version of VERSIONS) {
  console.log(`Node ${version}`);
  const node = join(root, cachedPackage(`node-linux-${process.arch}`, version), 'bin/node');
  run(node, [join(root, 'test/harness/main.mjs'), ...files]);
}

// Runs the tests on the test build.
//
//   --portable       on the build without Linux-only calls instead
//   --slow           the exhaustive tests, *.slow.mjs, in place of *.test.mjs
//   --serial         one file at a time
//   --program FILE   as the first argument, runs that in mocha's place
//
// Other arguments go to mocha. With a file among them, only that runs.
import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root } from './native-files.mjs';
import { run } from './run.mjs';
import { runFiles, SAME_ON_EVERY_BUILD } from './test-files.mjs';

/** A sampler that polls needs a core beside the program's. */
const NEEDS_THE_MACHINE = ['profile/cpu/sampling.'];
/** Tests start threads and processes of their own, and some take a GiB. */
const MOST_JOBS = 4;

const FLAGS = ['--portable', '--slow', '--serial'];
const [portable, slow, serial] = FLAGS.map((flag) => process.argv.includes(flag));
const args = process.argv.slice(2).filter((arg) => !FLAGS.includes(arg));
const addon = join(root, `build/Release/forkmark_${portable ? 'portable' : 'test'}.node`);
// Tests start Node hundreds of times and use no TLS, and reading certificates quadruples a start.
const env = { ...process.env, FORKMARK_ADDON: addon, NODE_EXTRA_CA_CERTS: undefined };
const mocha = [join(root, 'node_modules/mocha/bin/mocha.js'), ...args];

const among = (prefixes, file) => prefixes.some((prefix) => file.startsWith(`test/${prefix}`));

function wholeSuite() {
  const files = readdirSync(join(root, 'test'), { recursive: true })
    .map((file) => `test/${file.replaceAll('\\', '/')}`)
    .filter((file) => file.endsWith(slow ? '.slow.mjs' : '.test.mjs'))
    .filter((file) => !(portable && among(SAME_ON_EVERY_BUILD, file)))
    .sort();
  const jobs = serial ? 1 : Math.min(availableParallelism(), MOST_JOBS);
  return [
    { files: files.filter((file) => !among(NEEDS_THE_MACHINE, file)), jobs },
    { files: files.filter((file) => among(NEEDS_THE_MACHINE, file)), jobs: 1 },
  ];
}

if (args[0] === '--program') run(process.execPath, args.slice(1), { env });
else if (args.some((arg) => arg.startsWith('test'))) run(process.execPath, mocha, { env });
else if (!(await runFiles(mocha, wholeSuite(), env))) process.exitCode = 1;

// Runs the tests on the test build.
//
//   --portable       on the build without Linux-only calls instead
//   --slow           the exhaustive tests, *.slow.mjs, in place of *.test.mjs
//   --every-os       only the files that also run on macOS and Windows
//   --serial         one file at a time
//   --program FILE   as the first argument, runs that in mocha's place
//
// Other arguments go to mocha. With a file among them, only that runs.
// traits.mjs lists what a test file can ask for.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';
import { run } from '../../scripts/build/run.mjs';
import { runFiles } from './files.mjs';
import { hasTrait, THRIFTY_V8, testFiles } from './traits.mjs';

/** Tests start threads and processes of their own, and some take a GiB. */
const MOST_JOBS = 4;

const FLAGS = ['--portable', '--slow', '--every-os', '--serial'];
const [portable, slow, everyOs, serial] = FLAGS.map((flag) => process.argv.includes(flag));
const args = process.argv.slice(2).filter((arg) => !FLAGS.includes(arg));
const addon = join(root, `build/Release/forkmark_${portable ? 'portable' : 'test'}.node`);
// Tests start Node hundreds of times and use no TLS, and reading certificates quadruples a start.
const env = { ...process.env, FORKMARK_ADDON: addon, NODE_EXTRA_CA_CERTS: undefined };
if (portable) env.FORKMARK_MODEL_HALF ??= '1';

const mochaFor = (...files) => [
  ...(files.every((file) => hasTrait(file, 'thrifty-v8')) ? THRIFTY_V8 : []),
  join(root, 'node_modules/mocha/bin/mocha.js'),
  ...args,
];

function wholeSuite() {
  const files = testFiles(slow ? '.slow.mjs' : '.test.mjs')
    .filter((file) => !(portable && hasTrait(file, 'one-build')))
    .filter((file) => !everyOs || hasTrait(file, 'every-os'));
  if (serial) return [[{ files, jobs: 1 }]];
  const oneLane = (trait) => ({ files: files.filter((file) => hasTrait(file, trait)), jobs: 1 });
  const [asleep, alone] = [oneLane('mostly-asleep'), oneLane('alone')];
  const busy = files
    .filter((file) => !asleep.files.includes(file) && !alone.files.includes(file))
    .sort((a, b) => hasTrait(b, 'long') - hasTrait(a, 'long'));
  return [[{ files: busy, jobs: Math.min(availableParallelism(), MOST_JOBS) }, asleep], [alone]];
}

const named = args.filter((arg) => arg.startsWith('test'));
if (args[0] === '--program') run(process.execPath, args.slice(1), { env });
else if (named.length > 0) run(process.execPath, mochaFor(...named), { env });
else if (!(await runFiles(mochaFor, wholeSuite(), env))) process.exitCode = 1;

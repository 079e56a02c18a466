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
import { root } from '../../scripts/build/native-files.mjs';
import { run } from '../../scripts/build/run.mjs';
import { runFiles, SAME_ON_EVERY_BUILD, THRIFTY_V8 } from './files.mjs';

/** A sampler that polls needs a core beside the program's. */
const NEEDS_THE_MACHINE = ['profile/cpu/sampling.'];
/** These sleep until a watchdog fires, so they get a lane beside the others. */
const MOSTLY_ASLEEP = ['collect/fallback.', 'libgc/clones.', 'snapshot/clone.'];
/** These start first, so that no core idles while one of them ends the run. */
const LONGEST = ['collect/model.', 'libgc/cases.', 'workloads/named.', 'report/page.'];
/** The other tests keep V8's defaults, since they clone it or watch it. */
const BLIND_TO_V8 = ['collect/', 'graph/', 'heap/', 'workloads/'];
/** Tests start threads and processes of their own, and some take a GiB. */
const MOST_JOBS = 4;

const FLAGS = ['--portable', '--slow', '--serial'];
const [portable, slow, serial] = FLAGS.map((flag) => process.argv.includes(flag));
const args = process.argv.slice(2).filter((arg) => !FLAGS.includes(arg));
const addon = join(root, `build/Release/forkmark_${portable ? 'portable' : 'test'}.node`);
// Tests start Node hundreds of times and use no TLS, and reading certificates quadruples a start.
const env = { ...process.env, FORKMARK_ADDON: addon, NODE_EXTRA_CA_CERTS: undefined };
if (portable) env.FORKMARK_MODEL_HALF ??= '1';

const among = (prefixes, file) => prefixes.some((prefix) => file.startsWith(`test/${prefix}`));

const mochaFor = (...files) => [
  ...(files.every((file) => among(BLIND_TO_V8, file)) ? THRIFTY_V8 : []),
  join(root, 'node_modules/mocha/bin/mocha.js'),
  ...args,
];

function wholeSuite() {
  const files = readdirSync(join(root, 'test'), { recursive: true })
    .map((file) => `test/${file.replaceAll('\\', '/')}`)
    .filter((file) => file.endsWith(slow ? '.slow.mjs' : '.test.mjs'))
    .filter((file) => !(portable && among(SAME_ON_EVERY_BUILD, file)))
    .sort();
  if (serial) return [[{ files, jobs: 1 }]];
  const oneLane = (prefixes) => ({ files: files.filter((file) => among(prefixes, file)), jobs: 1 });
  const busy = files
    .filter((file) => !among([...NEEDS_THE_MACHINE, ...MOSTLY_ASLEEP], file))
    .sort((a, b) => among(LONGEST, b) - among(LONGEST, a));
  return [
    [{ files: busy, jobs: Math.min(availableParallelism(), MOST_JOBS) }, oneLane(MOSTLY_ASLEEP)],
    [oneLane(NEEDS_THE_MACHINE)],
  ];
}

const named = args.filter((arg) => arg.startsWith('test'));
if (args[0] === '--program') run(process.execPath, args.slice(1), { env });
else if (named.length > 0) run(process.execPath, mochaFor(...named), { env });
else if (!(await runFiles(mochaFor, wholeSuite(), env))) process.exitCode = 1;

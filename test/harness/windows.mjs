// Cross-compiles the addon and runs tests in a real node.exe under Wine.
//
//   node test/harness/windows.mjs                           everything below
//   node test/harness/windows.mjs [--pss] MOCHA_ARGUMENTS   only those; --pss loads the stand-in
import { buildForWindows } from '../../scripts/package/build-windows.mjs';
import { hasTrait, THRIFTY_V8, testFiles } from './traits.mjs';
import { runNode, startWine, windowsPath } from './wine.mjs';

// Wine makes some calls many times slower.
const MOCHA = ['node_modules/mocha/bin/mocha.js', '--timeout=300000'];
const built = buildForWindows();
startWine();

const plain = { FORKMARK_ADDON: windowsPath(built.testAddon), FORKMARK_TEST_WRITE_WATCH: 'yes' };
const withStandIn = {
  ...plain,
  FORKMARK_TEST_PSS: windowsPath(built.standIn),
  FORKMARK_TEST_CACHE_BLOCKS: '2',
};
const filesWith = (trait) => testFiles().filter((file) => hasTrait(file, trait));

const STAGES = [
  {
    title: "Without the Pss functions, so that 'snapshot' is copy",
    args: [
      ...THRIFTY_V8,
      ...MOCHA,
      ...filesWith('every-os').filter(
        (file) => !hasTrait(file, 'one-build') && !hasTrait(file, 'needs-clones'),
      ),
    ],
    variables: { ...plain, FORKMARK_MODEL_HALF: '1' },
  },
  // Each capture starts a process, so only a part of the suite runs this way.
  {
    title: 'With the stand-in for the Pss functions',
    args: [
      ...MOCHA,
      ...filesWith('pss-stand-in'),
      ...['--grep', '/^(?!.*(under (stw|copy|barrier)|profiles a program))/'],
    ],
    variables: withStandIn,
  },
  {
    title: 'The model test on the stand-in',
    args: [...MOCHA, 'test/collect/model.test.mjs', '--fgrep', 'pss: verified'],
    variables: withStandIn,
  },
  {
    title: 'The release build, which must ignore the stand-in',
    args: ['test/platforms/release.mjs'],
    variables: { ...withStandIn, FORKMARK_ADDON: windowsPath(built.releaseAddon) },
  },
  {
    title: 'The self-test, on the stand-in',
    args: ['dist/cli/main.js', 'doctor', '--self-test'],
    variables: withStandIn,
  },
];

function chosenStages(args) {
  if (args.length === 0) return STAGES;
  const variables = args.includes('--pss') ? withStandIn : plain;
  return [
    { title: 'Under Wine', args: [...MOCHA, ...args.filter((a) => a !== '--pss')], variables },
  ];
}

for (const { title, args, variables } of chosenStages(process.argv.slice(2))) {
  console.log(title);
  if ((await runNode(args, variables)) !== 0) process.exitCode = 1;
}

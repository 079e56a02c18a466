// Cross-compiles the addon and runs tests in a real node.exe under Wine.
//
//   node scripts/test-windows.mjs                           everything below
//   node scripts/test-windows.mjs [--pss] MOCHA_ARGUMENTS   only those; --pss loads the stand-in
import { buildForWindows } from './build-windows.mjs';
import { runNode, startWine, windowsPath } from './wine.mjs';

const MOCHA = 'node_modules/mocha/bin/mocha.js';
const built = buildForWindows();
startWine();

const plain = { FORKMARK_ADDON: windowsPath(built.testAddon) };
const withStandIn = {
  ...plain,
  FORKMARK_TEST_PSS: windowsPath(built.standIn),
  FORKMARK_TEST_CACHE_BLOCKS: '2',
};
const testsIn = (...folders) => folders.map((folder) => `test/${folder}/**/*.test.mjs`);

const STAGES = [
  {
    title: "Without the Pss functions, so that 'snapshot' is copy",
    args: [MOCHA, ...testsIn('heap', 'collect', 'snapshot', 'platforms')],
    variables: plain,
  },
];

function chosenStages(args) {
  if (args.length === 0) return STAGES;
  const variables = args.includes('--pss') ? withStandIn : plain;
  return [{ title: 'Under Wine', args: [MOCHA, ...args.filter((a) => a !== '--pss')], variables }];
}

for (const { title, args, variables } of chosenStages(process.argv.slice(2))) {
  console.log(title);
  if ((await runNode(args, variables)) !== 0) process.exitCode = 1;
}

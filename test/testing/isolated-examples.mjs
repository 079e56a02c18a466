import { runNode } from '../graph/child.mjs';

/** By runner: Node's arguments for the example with that fixture. The time-outs suit loaded machines. */
const COMMANDS = {
  mocha: (folder, fixture) => [
    'node_modules/mocha/bin/mocha.js',
    '--timeout=300000',
    `${folder}/mocha-${fixture}.example.mjs`,
  ],
  'node:test': (folder, fixture) => ['--test', `${folder}/node-${fixture}.example.mjs`],
  jest: (folder, fixture) => [
    '--experimental-vm-modules',
    'node_modules/jest/bin/jest.js',
    `--config=${folder}/jest.config.json`,
    '--no-cache',
    '--testTimeout=300000',
    fixture,
  ],
  vitest: (folder, fixture) => [
    'node_modules/vitest/vitest.mjs',
    'run',
    `--root=${folder}`,
    '--no-cache',
    '--reporter=default',
    '--hookTimeout=300000',
    '--testTimeout=300000',
    fixture,
  ],
};

export const RUNNERS = Object.keys(COMMANDS);

export function runExample(
  runner,
  fixture,
  { bugs = false, folder = 'docs/examples/isolated' } = {},
) {
  const env = { BUGS: bugs ? '1' : '', NO_COLOR: '1' };
  const { status, stdout, stderr } = runNode(COMMANDS[runner](folder, fixture), env);
  return { status, output: stdout + stderr };
}

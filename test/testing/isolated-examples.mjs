import { runNode } from '../graph/child.mjs';

const EXAMPLES = 'docs/examples/isolated';

/** By runner: Node's arguments for the example with that fixture. The time-outs suit loaded machines. */
const COMMANDS = {
  mocha: (fixture) => [
    'node_modules/mocha/bin/mocha.js',
    '--timeout=300000',
    `${EXAMPLES}/mocha-${fixture}.example.mjs`,
  ],
  'node:test': (fixture) => ['--test', `${EXAMPLES}/node-${fixture}.example.mjs`],
  jest: (fixture) => [
    '--experimental-vm-modules',
    'node_modules/jest/bin/jest.js',
    `--config=${EXAMPLES}/jest.config.json`,
    '--no-cache',
    '--testTimeout=300000',
    fixture,
  ],
  vitest: (fixture) => [
    'node_modules/vitest/vitest.mjs',
    'run',
    `--root=${EXAMPLES}`,
    '--no-cache',
    '--reporter=default',
    '--testTimeout=300000',
    fixture,
  ],
};

export const RUNNERS = Object.keys(COMMANDS);

export function runExample(runner, fixture, { bugs = false } = {}) {
  const env = { BUGS: bugs ? '1' : '', NO_COLOR: '1' };
  const { status, stdout, stderr } = runNode(COMMANDS[runner](fixture), env);
  return { status, output: stdout + stderr };
}

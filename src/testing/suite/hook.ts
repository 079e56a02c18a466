// Runs first in every Node process of the user's command, and acts only in a test runner's own.
import { realpathSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { orElse } from '../../base/errors.js';
import { beginReport, folderFor, loadSettings } from '../../process/folder.js';
import type { RunnerName, Settings } from './protocol.js';

const SCRIPTS: readonly [RunnerName, RegExp][] = [
  ['vitest', /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/],
  ['jest', /^(.*\/jest(?:-cli)?)\/bin\/jest\.js$/],
  ['mocha', /^(.*\/mocha)\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/],
];

/** `root` is the folder of the runner's package. */
function findRunner(): { name: RunnerName; root: string } | undefined {
  if (process.execArgv.includes('--test')) return { name: 'node', root: '' };
  const script = orElse('', () => realpathSync(process.argv[1])).replaceAll('\\', '/');
  for (const [name, pattern] of SCRIPTS) {
    const root = pattern.exec(script)?.[1];
    if (root !== undefined) return { name, root };
  }
  return undefined;
}

const folder = isMainThread ? folderFor(__filename, process.env) : undefined;
const runner = folder && findRunner();
const settings: Settings | null = folder && runner ? loadSettings(folder) : null;
if (folder && runner && settings) {
  beginReport(folder, 'next')(runner.name);
  const side: { takeOver(settings: Settings, root: string): void } = require(
    `./runners/${runner.name}.js`,
  );
  side.takeOver(settings, runner.root);
}

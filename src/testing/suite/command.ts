// The launcher of `forkmark test`.
import { existsSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { launch } from '../../process/launch.js';
import { endLike } from '../../process/program.js';
import type { Preload, Settings } from './protocol.js';

export interface TestFlags {
  readonly preload?: readonly string[];
  readonly isolate: Settings['isolate'];
}

function findPreload(name: string): Preload {
  const isFile = existsSync(name) && statSync(name).isFile();
  const isPackage = !isFile && !name.startsWith('.') && !isAbsolute(name);
  try {
    const path = createRequire(join(process.cwd(), '_')).resolve(isPackage ? name : resolve(name));
    return { name, path, isPackage };
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ERR_PACKAGE_PATH_NOT_EXPORTED') {
      return { name, path: undefined, isPackage };
    }
    const message = `--preload ${describe(name)} is neither a file nor a package in ${process.cwd()}.`;
    throw new InvalidArgumentError(message, { cause });
  }
}

/** Node has counted its cores before the hook is loaded. A later flag of the user's wins. */
function onAllCores([program, ...args]: readonly string[]): string[] {
  const isNodeTest = /^node(\.exe)?$/.test(basename(program)) && args.includes('--test');
  return [
    program,
    ...(isNodeTest ? [`--test-concurrency=${availableParallelism()}`] : []),
    ...args,
  ];
}

export async function runSuite(command: readonly string[], flags: TestFlags): Promise<void> {
  const settings: Settings = {
    preloads: (flags.preload ?? []).map(findPreload),
    isolate: flags.isolate,
    folder: process.cwd(),
  };
  const preload = require.resolve('./hook.js');
  const run = await launch(onAllCores(command), { preload, settings, stdio: 'inherit' });
  if (run.reports.length === 0 && !run.interrupted) {
    throw new InvalidArgumentError(
      `${describe(command.join(' '))} started none of vitest, jest, mocha and node --test, so no ` +
        'test was isolated.',
    );
  }
  endLike(run);
}

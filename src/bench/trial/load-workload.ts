import { statSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { parseSize } from '../../base/sizes.js';
import { FILE_WORKLOADS, NAMED_WORKLOADS } from '../workloads/table.js';
import { defineWorkload, type Workload } from '../workloads/workload.js';
import type { WorkloadFacts } from './protocol.js';
import { importUserModule, isFile, isModule } from './user-module.js';

/** Turns what the user typed into a workload's exact name, or the absolute path of its file. */
export function resolveSource(given: unknown): string {
  if (typeof given === 'object' && given !== null) {
    throw new InvalidArgumentError(
      'Each trial loads its workload in a fresh process: give the path of the module that exports it.',
    );
  }
  if (typeof given !== 'string' || !isFile(given)) {
    return matchName('workload', given, Object.keys(NAMED_WORKLOADS));
  }
  if (statSync(given, { throwIfNoEntry: false })?.isFile()) return resolve(given);
  throw new InvalidArgumentError(`There is no workload file ${describe(given)}.`);
}

async function importWorkload(path: string): Promise<Workload> {
  const exported = await importUserModule(path, 'setup');
  if (typeof exported !== 'object' || exported === null) {
    throw new InvalidArgumentError(
      'It exports no workload. End it with `export default defineWorkload({ setup })`.',
    );
  }
  return defineWorkload<string>(exported as Workload);
}

export async function loadWorkload(source: string): Promise<Workload> {
  if (!isFile(source)) return NAMED_WORKLOADS[source];
  const extension = extname(source).toLowerCase();
  if (isModule(source)) return importWorkload(source);
  if (extension in FILE_WORKLOADS) return FILE_WORKLOADS[extension](source);
  const known = ['.mjs', '.cjs', '.js', '.ts', ...Object.keys(FILE_WORKLOADS)].join(', ');
  throw new InvalidArgumentError(`A workload file's name must end in one of ${known}.`);
}

export async function describeWorkload(source: string): Promise<WorkloadFacts> {
  const { name, defaultLive, defaultOperations, parameters, setupV8 } = await loadWorkload(source);
  return {
    name: name ?? basename(source),
    defaultLiveBytes: defaultLive === undefined ? null : parseSize(defaultLive),
    defaultOperations: defaultOperations ?? 0,
    parameters: parameters ?? {},
    runsOnV8: setupV8 !== undefined,
  };
}

import { statSync } from 'node:fs';
import { ForkmarkError, InvalidArgumentError } from '../../base/errors.js';
import { formatSize, GiB, MiB } from '../../base/sizes.js';
import { cellOf } from '../results/cell.js';
import { type Cell, METHOD } from '../results/result.js';
import { isV8, V8 } from '../results/roles.js';
import { inheritedVariables } from '../results/variables.js';
import { describeWorkload } from '../trial/load-workload.js';
import type { Contestant, Jobs, WorkloadFacts } from '../trial/protocol.js';
import { isFile, isModule, loaderFlagsFor } from '../trial/user-module.js';
import { chooseContestants } from './contestants.js';
import { checkCellCount, checkGridLength } from './grid-size.js';
import { runJob } from './job.js';
import type { Settings } from './options.js';
import { combineParameters, matchParameters, unitsOf } from './parameters.js';

/** A cell, and what it takes to run it. */
export interface GridPoint {
  readonly cell: Cell;
  readonly source: string;
  readonly limitBytes: number;
  readonly fewestOperations: number;
  readonly contestants: readonly Contestant[];
  readonly timeoutMs: number;
}

/** The default size tells the collectors apart, yet keeps a default run to minutes. */
const DEFAULT_LIVE_BYTES = 64 * MiB;

/** Setup and checksum report no progress, and take longer the more there is to read and build. */
function timeoutMsFor(settings: Settings, source: string, liveBytes = 0): number {
  const fileBytes = isFile(source) ? statSync(source).size : 0;
  return settings.timeoutMs ?? 15_000 + (200 * (liveBytes + fileBytes)) / MiB;
}

/** Has another process load a user's file, and say what is in it. */
async function describeInJob<Kind extends 'workload' | 'variant'>(
  kind: Kind,
  source: string,
  settings: Settings,
  signal?: AbortSignal,
): Promise<Jobs[Kind]['answer']> {
  const timeoutMs = timeoutMsFor(settings, source);
  const nodeFlags = loaderFlagsFor([source]);
  const outcome = await runJob(kind, { source }, { nodeFlags, timeoutMs, signal });
  if ('answer' in outcome) return outcome.answer;
  const { code, message: cause } = outcome.failure;
  // Node keeps the place of a module's syntax error to itself.
  const hint = cause.startsWith('SyntaxError:') ? ' (`node --check` shows where)' : '';
  const message = `The ${kind} ${source} cannot be loaded. ${cause}${hint}`;
  throw code === 'ERR_INVALID_ARGUMENT'
    ? new InvalidArgumentError(message)
    : new ForkmarkError(code, message);
}

type Sizing = Pick<Cell, 'liveBytes' | 'heapFactor' | 'fixedLimitBytes'>;

function sizingsOf(facts: WorkloadFacts, source: string, settings: Settings): Sizing[] {
  const { liveSizes, heapFactors, limits } = settings;
  // A user's module that is given no size may keep alive whatever it likes.
  const sizeIsKnown = !isModule(source) || (liveSizes ?? facts.defaultLiveBytes) !== null;
  return (liveSizes ?? [facts.defaultLiveBytes ?? DEFAULT_LIVE_BYTES]).flatMap((liveBytes) => {
    const withLimit = (fixedLimitBytes: number): Sizing => {
      const heapFactor = fixedLimitBytes / liveBytes;
      if (heapFactor > 1 || !sizeIsKnown) return { liveBytes, heapFactor, fixedLimitBytes };
      throw new InvalidArgumentError(
        `A limit of ${formatSize(fixedLimitBytes)} cannot hold the ${formatSize(liveBytes)} that ` +
          `${facts.name} keeps alive. Raise --limit, or lower --live.`,
      );
    };
    return limits?.map(withLimit) ?? heapFactors.map((heapFactor) => ({ liveBytes, heapFactor }));
  });
}

function* cellsOf(
  facts: WorkloadFacts,
  source: string,
  parameters: Cell['parameters'],
  settings: Settings,
) {
  const { search, verify } = settings;
  const environment = inheritedVariables('heap');
  // The smallest heap does not depend on where its search began.
  const unsized = search === 'min-heap' && { heapFactor: null, fixedLimitBytes: null };
  for (const sizing of sizingsOf(facts, source, settings)) {
    const { liveBytes, heapFactor, fixedLimitBytes } = sizing;
    const limitBytes = fixedLimitBytes ?? Math.ceil(liveBytes * (heapFactor ?? 1));
    const shared = { workload: facts.name, parameters, ...sizing, ...unsized, search, verify };
    for (const pace of settings.paces) {
      for (const markThreads of settings.markThreads) {
        yield {
          cell: cellOf({ ...shared, ...pace, markThreads, environment, method: METHOD }),
          limitBytes,
        };
      }
    }
  }
}

/** `v8` sits out a workload that has no version for it, unless it was named for nothing else. */
function warnAboutV8(all: readonly WorkloadFacts[]): string[] {
  const lacking = all.filter((facts) => !facts.runsOnV8).map((facts) => facts.name);
  if (lacking.length === 0) return [];
  const message = `${V8} cannot run ${lacking.join(' or ')}, which has no setupV8 on plain objects.`;
  if (lacking.length === all.length) throw new InvalidArgumentError(message);
  return [message];
}

/** No workload does more operations in a second, and no collector marks more bytes. */
const FASTEST = { opsPerSecond: 5e7, bytesPerSecond: 2e10 };

function leastSecondsOf({ rate, liveBytes }: Cell, { operations, cycles }: Settings): number {
  if (operations === null) return (cycles * Math.min(liveBytes, GiB)) / FASTEST.bytesPerSecond;
  return operations / (rate ?? FASTEST.opsPerSecond);
}

/** Every combination of the settings' lists. */
export async function layOutGrid(settings: Settings, signal?: AbortSignal) {
  const { sources, liveSizes, limits, heapFactors, paces, markThreads, parameters } = settings;
  const lists = [sources, liveSizes, limits ?? heapFactors, paces, markThreads];
  checkCellCount([...lists, ...parameters.map(([, values]) => values)].map((l) => l?.length ?? 1));
  const everyone = await chooseContestants(settings, (module) =>
    describeInJob('variant', module, settings, signal),
  );
  const all: WorkloadFacts[] = [];
  for (const source of settings.sources) {
    const facts = await (isFile(source)
      ? describeInJob('workload', source, settings, signal)
      : describeWorkload(source));
    // Trials of two workloads must never be taken for repeats of one.
    all.push(all.some(({ name }) => name === facts.name) ? { ...facts, name: source } : facts);
  }
  const given = matchParameters(settings, all, everyone);
  const points = all.flatMap((facts, index) => {
    const source = sources[index];
    const entered = everyone.filter((each) => !isV8(each) || facts.runsOnV8);
    return combineParameters(facts, entered, given).flatMap(({ parameters, contestants }) =>
      Array.from(
        cellsOf(facts, source, parameters, settings),
        ({ cell, limitBytes }): GridPoint => ({
          cell,
          source,
          limitBytes,
          fewestOperations: liveSizes ? 0 : facts.defaultOperations,
          contestants,
          timeoutMs: timeoutMsFor(settings, source, cell.liveBytes),
        }),
      ),
    );
  });
  checkGridLength(
    points.map(({ cell, contestants }) => ({
      contestants: contestants.length,
      leastSeconds: leastSecondsOf(cell, settings),
    })),
    settings,
  );
  const namedV8 = settings.collectors && everyone.some(isV8);
  const parameterUnits = unitsOf([
    ...everyone.map((c) => c.declared),
    ...all.map((w) => w.parameters),
  ]);
  return { points, parameterUnits, warnings: namedV8 ? warnAboutV8(all) : [] };
}

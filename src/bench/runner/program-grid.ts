// Reads the options of `forkmark bench -- PROGRAM` into its contestants and cells.
import { isIP } from 'node:net';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError, orElse } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import { commandLine } from '../../formats/command-line.js';
import { PROGRAM_COLLECTORS, type ProgramCollector } from '../programs/environment.js';
import { cellOfProgram } from '../programs/trial.js';
import { formatShare } from '../results/cell.js';
import type { Cell } from '../results/result.js';
import { BOEHM } from '../results/roles.js';
import { inheritedVariables } from '../results/variables.js';
import { numberRepeats } from './contestants.js';
import { checkCellCount, checkGridLength } from './grid-size.js';
import { type BenchOptions, readOptions, type Settings } from './options.js';
import { readSeconds, readWhole, spellList } from './typed-values.js';

/** These options apply only to a program. */
export interface ProgramOptions {
  /** Maps a variable's name to its comma-separated values. An empty value unsets it. */
  readonly env?: Readonly<Record<string, string>>;
  readonly url?: string;
  readonly load?: string;
  readonly duration?: string;
  readonly connections?: string;
}

export interface ProgramContestant {
  readonly collector: ProgramCollector;
  readonly label: string;
  readonly spelling: string;
  readonly variables: NodeJS.ProcessEnv;
}

export interface ProgramPoint {
  readonly cell: Cell;
  /** The variables that the command line sets or removes. */
  readonly variables: NodeJS.ProcessEnv;
}

export const INCREMENTAL = `${BOEHM}:incremental`;
const DEFAULT_SECONDS = 10;
const DEFAULT_CONNECTIONS = 16;
const FASTEST_CLIENT_RATE = 1e6;

export function readContestant(given: unknown): ProgramContestant {
  const label = matchName('collector for a program', given, [...PROGRAM_COLLECTORS, INCREMENTAL]);
  const [collector, variables] =
    label === INCREMENTAL ? ([BOEHM, { GC_ENABLE_INCREMENTAL: '1' }] as const) : [label, {}];
  return { collector, label, spelling: label, variables };
}

/** A trial starts the server here, so a load on any other host would measure someone else's. */
export function readUrl(given: string): URL {
  const url = orElse(null, () => new URL(given.includes('://') ? given : `http://${given}`));
  if (url?.protocol !== 'http:') {
    throw new InvalidArgumentError(
      `--url takes an address such as http://127.0.0.1:8080/, not ${describe(given)}. Other protocols need --load.`,
    );
  }
  const { hostname } = url;
  const isLoopback = isIP(hostname) === 4 && hostname.startsWith('127.');
  if (isLoopback || ['localhost', '[::1]', '0.0.0.0'].includes(hostname)) return url;
  throw new InvalidArgumentError(
    `Each trial starts the server on this machine, so --url must name 127.0.0.1, [::1] or localhost, not ${hostname}.`,
  );
}

function checkVariable(name: string, value: string): void {
  const owner = {
    FORKMARK_COLLECTOR: 'Use --collectors.',
    FORKMARK_LOG: 'Each trial has its own.',
    FORKMARK_LIBGC: 'Set it for forkmark itself.',
  };
  if (!/^[A-Za-z_]\w*$/.test(name) || Object.hasOwn(owner, name)) {
    const reason = owner[name as keyof typeof owner] ?? 'That is no name of a variable.';
    throw new InvalidArgumentError(`--env cannot set ${describe(name)}. ${reason}`);
  }
  // Both libraries would ignore such a size, and the sweep would compare a setting with itself.
  if (/^GC_\w+_HEAP_SIZE$/.test(name) && !/^([1-9]\d*[kmg]?)?$/i.test(value)) {
    throw new InvalidArgumentError(
      `${name} takes a whole number and then K, M or G, such as 64M, not ${describe(value)}.`,
    );
  }
}

function readSweeps({ env = {}, markThreads }: BenchOptions & ProgramOptions, settings: Settings) {
  const sweeps = Object.entries(env).map(([name, list]): [string, string[]] => {
    const values = [...new Set(list.split(',').map((value) => value.trim()))];
    for (const value of values) checkVariable(name, value);
    return [name, values];
  });
  if (markThreads === undefined) return sweeps;
  if (Object.hasOwn(env, 'GC_MARKERS')) {
    throw new InvalidArgumentError('Give --mark-threads or --env GC_MARKERS, not both.');
  }
  return sweeps.concat([['GC_MARKERS', settings.markThreads.map(String)]]);
}

function combine(sweeps: readonly [string, string[]][]): NodeJS.ProcessEnv[] {
  return sweeps.reduce<NodeJS.ProcessEnv[]>(
    (all, [name, values]) =>
      all.flatMap((others) => values.map((value) => ({ ...others, [name]: value || undefined }))),
    [{}],
  );
}

/** The parameters of the built-in client. They belong to the cell, since they change a latency. */
function readHttpParameters(
  options: BenchOptions & ProgramOptions,
  { operations, paces }: Settings,
): Cell['parameters'] {
  const { url, load, rates, duration, connections } = options;
  if (load?.trim() === '') throw new InvalidArgumentError('--load takes a command.');
  if (url === undefined || load !== undefined) {
    const flags = { rate: rates, duration, connections, operations: options.operations };
    const [stray] = Object.entries(flags).find(([, value]) => value !== undefined) ?? [];
    if (stray === undefined) return {};
    const cure = load === undefined ? 'Give a --url.' : 'With --load, the command decides that.';
    throw new InvalidArgumentError(`For a program, --${stray} sets the requests of --url. ${cure}`);
  }
  if (rates !== undefined && paces.some(({ rate, rateShare }) => !rate && !rateShare)) {
    throw new InvalidArgumentError(
      "A server's latency needs a schedule: give --rate a number or a share, not max.",
    );
  }
  if (operations !== null && duration !== undefined) {
    throw new InvalidArgumentError('Give a duration or a number of operations, not both.');
  }
  const seconds = readSeconds('duration', duration ?? DEFAULT_SECONDS, 0.1, 3600);
  return {
    ...(operations === null ? { seconds } : { requests: operations }),
    connections: readWhole('number of connections', connections ?? DEFAULT_CONNECTIONS, 1, 1000),
  };
}

export type ProgramGrid = ReturnType<typeof layOutProgramGrid>;

export function layOutProgramGrid(
  command: readonly string[],
  options: BenchOptions & ProgramOptions,
) {
  const { env, url: address, load: script, duration, connections, ...common } = options;
  const settings = readOptions(common);
  const contestants = numberRepeats(
    (settings.collectors ?? PROGRAM_COLLECTORS).map(readContestant),
  );
  const url = address === undefined ? null : readUrl(address);
  const parameters = readHttpParameters(options, settings);
  const sweeps = readSweeps(options, settings);
  checkCellCount([settings.paces.length, ...sweeps.map(([, values]) => values.length)]);
  const load = script ?? url?.href ?? null;
  const points = combine(sweeps).flatMap((variables) => {
    const all = Object.entries({ ...inheritedVariables('program'), ...variables });
    const environment = Object.fromEntries(
      all.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
    );
    const cell = { ...cellOfProgram(command, environment), parameters, load };
    return settings.paces.map((pace): ProgramPoint => ({ cell: { ...cell, ...pace }, variables }));
  });
  const { seconds, requests = 0 } = parameters;
  checkGridLength(
    points.map(({ cell }) => ({
      contestants: contestants.length,
      leastSeconds: seconds ?? requests / (cell.rate ?? FASTEST_CLIENT_RATE),
    })),
    settings,
  );

  const { shard, trials, paces } = settings;
  const rates =
    options.rates && paces.map(({ rate, rateShare }) => rate ?? formatShare(rateShare ?? 0));
  const flags = [
    ['collectors', contestants.map(({ spelling }) => spelling)],
    ...sweeps.map(([name, values]) => ['env', `${name}=${values}`]),
    ...Object.entries({ url, load: script, rate: rates, connections: parameters.connections }),
    ...Object.entries({ duration: parameters.seconds, operations: parameters.requests, trials }),
    ['shard', shard && `${shard.index}/${shard.count}`],
  ].flatMap(([name, value]) => (value == null ? [] : [`--${name}`, spellList([value].flat())]));
  const line = commandLine(['forkmark', 'bench', ...flags, '--', ...command]);
  return { command, settings, contestants, points, url, script, line };
}

// When a server that has just been started is ready for its load.
import { once } from 'node:events';
import { readdirSync, readlinkSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, orElse } from '../../../base/errors.js';
import { formatMs } from '../../../formats/numbers.js';
import { processUsage, readProc } from '../../../process/proc.js';
import { sum } from '../../statistics/statistics.js';
import { ServerFailure } from './load.js';

const POLL_MS = 50;
/** A server that listens on no socket is taken to be ready once it has been idle for this long. */
const IDLE_MS = 2000;
const SERVICE_UNAVAILABLE = 503;

/** Counts the processes' own CPU time, and that of the clones that they have reaped. */
export const cpuMsOf = (pids: Iterable<number>): number =>
  sum(Array.from(pids, processUsage).map(({ cpuMs, reapedCpuMs }) => cpuMs + reapedCpuMs));

/** Another server on the same port would take the load, and be measured in this one's place. */
export async function checkPortIsFree(url: URL): Promise<void> {
  const socket = connect(Number(url.port || 80), url.hostname.replace(/^\[|\]$/g, ''));
  const connected = once(socket, 'connect', { signal: AbortSignal.timeout(1000) });
  const taken = await connected.then(
    () => true,
    () => false,
  );
  socket.destroy();
  if (!taken) return;
  const message = `Something already listens on ${url.host}. Stop it: each trial starts the server itself.`;
  throw new ServerFailure('ERR_SERVER_START', message);
}

/** Resolves to why the server is not ready, or to null. */
function probe(url: URL, signal: AbortSignal): Promise<string | null> {
  return new Promise((resolve) => {
    get(url, { agent: false, signal }, (response) => {
      const problem = response.statusCode === SERVICE_UNAVAILABLE ? 'it says 503' : null;
      response
        .on('error', () => {})
        .on('close', () => resolve(problem))
        .resume();
    }).on('error', (error: NodeJS.ErrnoException) => resolve(messageOf(error) || `${error.code}`));
  });
}

export async function untilAnswering(url: URL, limitMs: number, stop: AbortSignal): Promise<void> {
  const deadline = AbortSignal.timeout(Math.ceil(limitMs));
  let problem = 'it took the request and said nothing';
  while (!deadline.aborted) {
    const found = await probe(url, AbortSignal.any([stop, deadline]));
    stop.throwIfAborted();
    if (deadline.aborted) break;
    if (found === null) return;
    problem = found;
    await sleep(POLL_MS);
  }
  throw new ServerFailure(
    'ERR_SERVER_START',
    `The server did not answer at ${url} within ${formatMs(limitMs)} (${problem}). If it is only slow to start, raise --timeout.`,
  );
}

/** For each table of /proc/net: a row's column for the inode, and what marks a server's socket. */
const SOCKET_TABLES = [
  { names: ['tcp', 'tcp6'], inodeAt: 9, listening: '0A' },
  { names: ['udp', 'udp6'], inodeAt: 9, listening: '07' },
  { names: ['unix'], inodeAt: 6, listening: '00010000' },
];

function listens(pid: number): boolean {
  const folder = `/proc/${pid}/fd`;
  const held = orElse([], () => readdirSync(folder)).map((name) =>
    orElse('', () => readlinkSync(`${folder}/${name}`)),
  );
  return SOCKET_TABLES.some(({ names, inodeAt, listening }) =>
    names
      .flatMap((name) => readProc(`${pid}/net/${name}`).split('\n'))
      .map((row) => row.trim().split(/\s+/))
      .some((row) => row[3] === listening && held.includes(`socket:[${row[inodeAt]}]`)),
  );
}

/** Without a URL there is nothing to ask, so the load itself must find out if this was too soon. */
export async function untilListening(
  pids: ReadonlySet<number>,
  limitMs: number,
  stop: AbortSignal,
): Promise<void> {
  let [cpuMs, idleMs] = [0, 0];
  for (let waitedMs = 0; waitedMs < limitMs && idleMs < IDLE_MS; waitedMs += POLL_MS) {
    await sleep(POLL_MS);
    stop.throwIfAborted();
    if ([...pids].some(listens)) return;
    const latestMs = cpuMsOf(pids);
    [cpuMs, idleMs] = [latestMs, latestMs === cpuMs ? idleMs + POLL_MS : 0];
  }
}

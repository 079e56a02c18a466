// The warm process, as the runner's process sees it.
import { ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { nativeWorkers } from '../../../native/workers.js';
import { readJsonLines } from '../lines.js';
import { refuse, sayFresh } from '../notices.js';
import type { Reply, Request } from '../protocol.js';
import { CONTROL_FD, DESCRIPTORS_FD, type Job, type Recipe } from '../protocol.js';

/** What Node has made of an entry of `stdio`, by the time that it starts the process. */
interface Stream {
  readonly handle?: { open(fd: number): number };
  readonly fd?: number;
}

/** The argument of `ChildProcess.prototype.spawn`, which every way to start a process calls. */
export interface SpawnCall {
  readonly file: string;
  args: string[];
  envPairs: string[];
  readonly cwd?: string;
  readonly stdio: readonly (Stream | string)[];
}

interface ProcessHandle {
  onexit(status: number, signal: string): void;
}

interface WarmOptions {
  readonly flags: readonly string[];
  readonly envPairs: readonly string[];
  readonly cwd: string;
  readonly recipe: Recipe;
  readonly sample: unknown;
  /** Whether the workers write to this process's output, and not to pipes. */
  readonly inherits: boolean;
}

// Taken before nyc wraps it, which would load nyc into the warm process.
const spawnPlainly = Reflect.get(ChildProcess.prototype, 'spawn');

const handleOf = (owner: object) => Reflect.get(owner, '_handle');

export class WarmProcess {
  hasEnded = false;
  private isReady = false;
  private nextId = 0;
  private readonly workers = new Map<number, ChildProcess>();
  private readonly child = new ChildProcess();
  private readonly control: Socket;

  constructor({ flags, envPairs, cwd, recipe, sample, inherits }: WarmOptions) {
    // Node chooses the class of `process.stdout` once, so the clones' must be of the same kind.
    const standard = inherits ? ['ignore', 'inherit', 'inherit'] : ['pipe', 'pipe', 'pipe'];
    spawnPlainly.call(this.child, {
      file: process.execPath,
      args: [process.execPath, ...flags, require.resolve('./main.js')],
      envPairs,
      cwd,
      stdio: [...standard, 'pipe', 'pipe'],
    });
    const sockets = this.child.stdio as (Socket | null)[];
    this.control = sockets[CONTROL_FD] as Socket;
    for (const output of sockets.slice(1, 3))
      output?.on('data', (text) => process.stderr.write(text));
    for (const socket of sockets) socket?.on('error', () => {}).unref();
    readJsonLines<Reply>(this.control, (reply) => this.hear(reply));
    this.child.on('error', (error) => refuse(`The warm process did not start: ${error.message}.`));
    this.child.on('close', (status, signal) => this.ended(signal ?? `status ${status}`));
    this.send({ kind: 'warm', recipe, sample });
  }

  /** Call it before `child` starts. It then gets a clone in place of a process of its own. */
  standIn(child: ChildProcess, call: SpawnCall, job: Job): void {
    const id = this.nextId++;
    Object.assign(handleOf(child), {
      spawn: () => {
        // Node has only now added the variables that name its channel.
        const channel = call.envPairs.filter((pair) => pair.startsWith('NODE_CHANNEL_'));
        const env = { ...job.env, ...Object.fromEntries(channel.map((pair) => pair.split('='))) };
        this.sendDescriptors(call.stdio as Stream[]);
        this.send({ kind: 'start', id, job: { ...job, env } });
        this.workers.set(id, child);
        this.keepAlive();
        return 0;
      },
      kill: (signal: number) => {
        this.send({ kind: 'kill', id, signal });
        return 0;
      },
    });
  }

  private sendDescriptors(streams: readonly Stream[]): void {
    const native = nativeWorkers();
    const ends = streams.map(({ handle, fd }) => {
      if (handle === undefined) return fd ?? openSync('/dev/null', 'r+');
      const [ours, theirs] = native.openSocketPair();
      handle.open(ours);
      return theirs;
    });
    native.sendDescriptors(handleOf(this.child.stdio[DESCRIPTORS_FD] as Socket)?.fd ?? -1, ends);
    for (const [at, fd] of ends.entries()) if (fd !== streams[at].fd) closeSync(fd);
  }

  private send(request: Request): void {
    this.control.write(`${JSON.stringify(request)}\n`);
  }

  private keepAlive(): void {
    for (const part of [this.child, ...(this.child.stdio as (Socket | null)[]).slice(1)]) {
      part?.[this.workers.size > 0 ? 'ref' : 'unref']();
    }
  }

  private hear(reply: Reply): void {
    if (reply.kind === 'ready') this.isReady = true;
    else if (reply.kind === 'refused') refuse(reply.reason);
    else if (reply.kind === 'cannotClone') sayFresh(reply.reason);
    else if (reply.kind === 'ended') this.endWorker(reply.id, reply.status, reply.signal);
    else if (reply.kind === 'started')
      Object.assign(this.workers.get(reply.id) ?? {}, { pid: reply.pid });
  }

  private endWorker(id: number, status: number, signal: string): void {
    const child = this.workers.get(id);
    this.workers.delete(id);
    this.keepAlive();
    if (child !== undefined) (handleOf(child) as ProcessHandle).onexit(status, signal);
  }

  /** Its clones die with it. */
  private ended(how: string): void {
    this.hasEnded = true;
    if (!this.isReady && how !== 'SIGINT') refuse(`The preloads ended their process, with ${how}.`);
    for (const id of [...this.workers.keys()]) this.endWorker(id, 0, 'SIGKILL');
  }
}

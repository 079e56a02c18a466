// Makes the warm process's clones, one at a time, and tells how each has ended.
import { spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { messageOf } from '../../../base/errors.js';
import { type CloneHandle, nativeSnapshot } from '../../../native/snapshot.js';
import { nativeWorkers } from '../../../native/workers.js';
import { cloneWhenIdle } from '../../../snapshot/clone-run.js';
import { DESCRIPTORS_FD, FRESH_VARIABLE, type Job, type Recipe, type Reply } from '../protocol.js';
import { tryWorkerClone } from '../worker/clone.js';

/** On these, this process ends its clones first: they are outside the terminal's process group. */
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const signalName = (number: number): string =>
  Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? '';

export class Cloner {
  private readonly waiting: { id: number; job: Job }[] = [];
  private readonly running = new Map<number, { pid: number; clone?: CloneHandle }>();
  /** Signals for workers that have not started yet. */
  private readonly earlySignals = new Map<number, number>();
  /** As they were before the preloads, which a fresh process loads again. */
  private readonly origin = { env: { ...process.env }, cwd: process.cwd() };
  private recipe: Recipe | undefined;
  private isBusy = false;
  private canClone = true;

  constructor(private readonly reply: (reply: Reply) => void) {}

  begin(recipe: Recipe): void {
    this.recipe = recipe;
    process.on('SIGCHLD', this.reap);
    for (const signal of ENDING_SIGNALS) process.on(signal, this.endBy);
    void this.serve();
  }

  start(id: number, job: Job): void {
    this.waiting.push({ id, job });
    void this.serve();
  }

  kill(id: number, signal: number): void {
    const pid = this.running.get(id)?.pid;
    if (pid === undefined) this.earlySignals.set(id, signal);
    else process.kill(pid, signal);
  }

  killAll(): void {
    for (const { pid, clone } of this.running.values()) {
      if (clone) nativeSnapshot().killClone(clone, true);
      else process.kill(pid, 'SIGKILL');
    }
    this.running.clear();
  }

  private async serve(): Promise<void> {
    if (this.recipe === undefined || this.isBusy) return;
    this.isBusy = true;
    for (let next = this.waiting.shift(); next; next = this.waiting.shift()) {
      const { id, job } = next;
      const pid = (await this.clone(id, this.recipe, job)) ?? this.startFresh(id, this.recipe, job);
      this.reply({ kind: 'started', id, pid });
      const signal = this.earlySignals.get(id);
      if (signal !== undefined) this.kill(id, signal);
      this.reap();
    }
    this.isBusy = false;
  }

  private async clone(id: number, recipe: Recipe, job: Job): Promise<number | undefined> {
    if (!this.canClone) return undefined;
    const made = await cloneWhenIdle(
      (impatient) => tryWorkerClone({ recipe, job, disown: () => this.disown() }, impatient),
      new AbortController().signal,
    ).catch((thrown) => {
      this.canClone = false;
      this.reply({ kind: 'cannotClone', reason: messageOf(thrown) });
    });
    if (!made) return undefined;
    // Taken only now, since a clone is cut off from every socket that it inherits.
    const descriptors = nativeWorkers().receiveDescriptors(DESCRIPTORS_FD);
    nativeWorkers().sendDescriptors(made.fd, descriptors);
    for (const fd of [made.fd, ...descriptors]) closeSync(fd);
    const { pid } = nativeSnapshot().cloneEnding(made.clone);
    this.running.set(id, { pid, clone: made.clone });
    return pid;
  }

  private startFresh(id: number, recipe: Recipe, job: Job): number {
    const stdio = nativeWorkers().receiveDescriptors(DESCRIPTORS_FD);
    const child = spawn(
      process.execPath,
      [...process.execArgv, require.resolve('../worker/fresh.js')],
      {
        ...this.origin,
        env: { ...this.origin.env, [FRESH_VARIABLE]: JSON.stringify({ recipe, job }) },
        stdio,
      },
    );
    for (const fd of stdio) closeSync(fd);
    child.on('exit', (status, signal) => this.ended(id, status ?? 0, signal ?? ''));
    this.running.set(id, { pid: child.pid as number });
    return child.pid as number;
  }

  private readonly reap = (): void => {
    for (const [id, { pid, clone }] of this.running) {
      const ending = clone && nativeWorkers().peekEnding(pid);
      if (!clone || !ending) continue;
      nativeSnapshot().pollClone(clone);
      // A clone replies only with the reason why it could not go on.
      const { reply: trouble } = nativeSnapshot().cloneEnding(clone);
      if (trouble !== undefined) console.error(`forkmark: A clone failed: ${trouble}`);
      this.ended(id, trouble === undefined ? ending.status : 1, signalName(ending.signal));
    }
  };

  private ended(id: number, status: number, signal: string): void {
    this.running.delete(id);
    this.reply({ kind: 'ended', id, status, signal });
  }

  private readonly endBy = (signal: NodeJS.Signals): void => {
    this.killAll();
    process.removeAllListeners(signal).kill(process.pid, signal);
  };

  /** In a clone. */
  private disown(): void {
    process.off('SIGCHLD', this.reap);
    for (const signal of ENDING_SIGNALS) process.off(signal, this.endBy);
  }
}

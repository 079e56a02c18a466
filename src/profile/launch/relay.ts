// Hands the launcher's signals to the program, each exactly once.
//
// The two share a process group, so that the terminal and job control work as usual. A signal to the
// group (Ctrl-C) has therefore reached the program already, while one to the launcher alone has not.
// Node cannot tell them apart, so a third member of the group serves as a witness: the guard that
// passes on a SIGKILL. If the signal killed the witness, it went to the group.
import type { ChildProcess } from 'node:child_process';
import { type Dismiss, postGuard } from '../../base/guard.js';

const RELAYED: readonly NodeJS.Signals[] =
  process.platform === 'win32'
    ? ['SIGINT', 'SIGBREAK']
    : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

export class SignalRelay {
  /** The last signal that the launcher received. */
  received: NodeJS.Signals | null = null;
  #program: ChildProcess | undefined;
  #dismissWitness: Dismiss | undefined;

  /** Listens from before the program starts, so that no signal finds the launcher unprepared. */
  constructor() {
    for (const signal of RELAYED) process.on(signal, this.#relay);
  }

  relayTo(program: ChildProcess): void {
    // On Windows every process of a console gets its Ctrl-C, and no other signal can be caught.
    if (process.platform === 'win32') return;
    this.#program = program;
    this.#dismissWitness = postGuard('kill -9 "$1"', `${program.pid}`);
  }

  async close(): Promise<void> {
    this.#program = undefined;
    await this.#dismissWitness?.();
    for (const signal of RELAYED) process.off(signal, this.#relay);
  }

  readonly #relay = async (signal: NodeJS.Signals): Promise<void> => {
    this.received = signal;
    const program = this.#program;
    if (program === undefined) return;
    const witnessed = this.#dismissWitness?.();
    this.relayTo(program);
    if ((await witnessed) !== signal) program.kill(signal);
  };
}

// Hands the launcher's signals to the program, each exactly once.
//
// The two share a process group, so that the terminal and job control work as usual. A signal to the
// group (Ctrl-C) has therefore reached the program already, while one to the launcher alone has not.
// Node cannot tell them apart, so a third member of the group, a shell, serves as a witness.
import type { ChildProcess } from 'node:child_process';
import { type Dismiss, guardAgainstOrphan, postShell } from './guard.js';

/** At most seven: each has a bit in the witness's exit status. */
const RELAYED: readonly NodeJS.Signals[] =
  process.platform === 'win32'
    ? ['SIGINT', 'SIGBREAK']
    : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

/** A trap makes `read` fail, as the end of its input does. */
const WITNESS = [
  ...RELAYED.map((name, bit) => `trap 'seen=$((seen | ${1 << bit})) trapped=1' ${name.slice(3)}`),
  'until read -r line || [ -z "$trapped" ]; do trapped=; done',
  'exit $((seen))',
].join('; ');

export class SignalRelay {
  /** The last signal that the launcher received. */
  received: NodeJS.Signals | null = null;
  #program: ChildProcess | undefined;
  #dismissWitness: Dismiss | undefined;
  /** Signals to the group that still await their turn: the launcher gets them in any order. */
  readonly #witnessed = new Set<NodeJS.Signals>();
  #lastTurn = Promise.resolve();

  /** Listens from before the program starts, so that no signal finds the launcher unprepared. */
  constructor() {
    for (const signal of RELAYED) process.on(signal, this.#relay);
  }

  relayTo(program: ChildProcess): void {
    // On Windows every process of a console gets its Ctrl-C, and no other signal can be caught.
    if (process.platform === 'win32') return;
    this.#program = program;
    // The guard comes first: until it stands, a SIGKILL to the launcher leaves the program running.
    guardAgainstOrphan(program, { detached: true });
    this.#dismissWitness = postShell(WITNESS, []);
  }

  async close(): Promise<void> {
    this.#program = undefined;
    await Promise.all([this.#dismissWitness?.(), this.#lastTurn]);
    for (const signal of RELAYED) process.off(signal, this.#relay);
  }

  readonly #relay = (signal: NodeJS.Signals): void => {
    this.received = signal;
    const [program, dismiss] = [this.#program, this.#dismissWitness];
    if (program === undefined || dismiss === undefined) return;
    // The next witness comes first, so that no signal falls between the two.
    this.#dismissWitness = postShell(WITNESS, []);
    this.#lastTurn = Promise.all([dismiss(), this.#lastTurn]).then(([[status, killer]]) => {
      RELAYED.forEach((name, bit) => {
        // A signal kills a witness that has not set its traps yet.
        if (name === killer || (status ?? 0) & (1 << bit)) this.#witnessed.add(name);
      });
      if (!this.#witnessed.delete(signal)) program.kill(signal);
    });
  };
}

// Hands the launcher's signals to the program, each exactly once.
//
// The two share a process group, so that the terminal and job control work as usual. A signal to the
// group (Ctrl-C) has therefore reached the program already, while one to the launcher alone has not.
// Node cannot tell them apart, so a third member of the group serves as a witness: a shell that
// waits for a line. If the signal killed the witness, it went to the group.
import { type ChildProcess, spawn } from 'node:child_process';

const RELAYED: readonly NodeJS.Signals[] =
  process.platform === 'win32'
    ? ['SIGINT', 'SIGBREAK']
    : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2', 'SIGALRM'];

// The end of input without a line means that the launcher was killed outright: pass that on too.
const WITNESS_SCRIPT = 'ulimit -c 0; read line || kill -KILL "$0"';

/** Returns a function that dismisses the witness and resolves to the signal that killed it. */
function postWitness(programPid: number): () => Promise<NodeJS.Signals | null> {
  const shell = spawn('/bin/sh', ['-c', WITNESS_SCRIPT, String(programPid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: {},
  });
  const ended = new Promise<NodeJS.Signals | null>((resolve) => {
    shell.on('exit', (_status, signal) => resolve(signal)).on('error', () => resolve(null));
  });
  shell.stdin.on('error', () => {}); // A dead witness takes no line.
  return () => {
    shell.stdin.end('\n');
    return ended;
  };
}

export class SignalRelay {
  /** The last signal that the launcher received. */
  received: NodeJS.Signals | null = null;
  #program: ChildProcess | undefined;
  #dismissWitness: ReturnType<typeof postWitness> | undefined;

  /** Listens from before the program starts, so that no signal finds the launcher unprepared. */
  constructor() {
    for (const signal of RELAYED) process.on(signal, this.#relay);
  }

  relayTo(program: ChildProcess): void {
    // On Windows every process of a console gets its Ctrl-C, and no other signal can be caught.
    if (process.platform === 'win32' || program.pid === undefined) return;
    this.#program = program;
    this.#dismissWitness = postWitness(program.pid);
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

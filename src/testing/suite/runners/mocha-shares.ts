// Runs mocha's workers side by side, and reports them one after another.
import type { ChildProcess } from 'node:child_process';
import { relative } from 'node:path';
import { sayOnce } from '../notices.js';
import type { Assignment, Message, Node } from './mocha-protocol.js';
import type { Replay } from './mocha-replay.js';

/** After so long, a worker that has run its tests and not ended is named. */
const LINGER_MS = 3000;
/** So long, the next worker waits for the end of one that has run its tests. */
const MOST_ENDING_MS = 1000;

export interface Worker {
  readonly child: ChildProcess;
  /** Resolves to how it ended, or to undefined if that was with status 0. */
  readonly failure: Promise<string | undefined>;
}

export type StartWorker = (
  assignment: Assignment | undefined,
  hear: (message: Message) => void,
) => Worker;

/** The work of one worker. */
export interface Share {
  readonly assignment: Assignment;
  readonly firstTest: Node;
}

/** A worker, whose messages are kept until its turn in the report. */
class Turn {
  readonly worker: Worker;
  /** Resolves once it has ended, and so let go of its ports, or has had time to. */
  readonly over: Promise<void>;
  hasRunAll = false;
  private readonly kept: Message[] = [];
  private hear = (message: Message): void => void this.kept.push(message);

  constructor(
    start: StartWorker,
    readonly share: Share,
    isLast: boolean,
  ) {
    let end = () => {};
    this.over = new Promise((resolve) => {
      end = resolve;
    });
    this.worker = start({ ...share.assignment, isLast }, (message) => {
      this.hasRunAll ||= message.kind === 'end';
      if (message.kind === 'end') setTimeout(end, MOST_ENDING_MS).unref();
      else this.hear(message);
    });
    void this.worker.failure.then(end);
  }

  begin(hear: (message: Message) => void): void {
    this.hear = hear;
    for (const message of this.kept.splice(0)) hear(message);
  }
}

export async function runShares(
  shares: Share[],
  start: StartWorker,
  jobs: number,
  replay: Replay,
  bails: () => boolean,
) {
  const turns: Turn[] = [];
  let hasBailed = false;
  const startNext = (): void => {
    if (hasBailed || turns.length === shares.length) return;
    const turn = new Turn(start, shares[turns.length], turns.length === shares.length - 1);
    turns.push(turn);
    void turn.over.then(startNext);
  };
  for (let job = 0; job < jobs; job++) startNext();

  async function reportEnd({ worker, share, hasRunAll }: Turn): Promise<void> {
    const { path } = share.assignment;
    const name = relative('', path);
    const timer = setTimeout(
      sayOnce,
      LINGER_MS,
      `Waiting for ${name}, which has left something open. mocha's --exit ends it.`,
    );
    const how = await worker.failure;
    clearTimeout(timer);
    if (hasRunAll && how === undefined) return;
    const message = `Its process ended ${hasRunAll ? 'after' : 'before'} its last test, with ${how ?? 'status 0'}.`;
    replay.crashed(name, path, Object.assign(new Error(message), { stack: `Error: ${message}` }));
  }

  const lingering: Turn[] = [];
  // The list grows meanwhile: the end of each turn has started another before this goes on.
  for (const [at, turn] of turns.entries()) {
    const nextTest = shares[at + 1]?.firstTest;
    turn.begin((message) => replay.hear(message, nextTest));
    await turn.over;
    replay.closeAllBut(nextTest);
    if (turn.hasRunAll) lingering.push(turn);
    else await reportEnd(turn);
    hasBailed = bails();
    if (!hasBailed) continue;
    for (const { worker } of turns.slice(at + 1)) worker.child.kill('SIGKILL');
    break;
  }
  for (const turn of lingering) await reportEnd(turn);
  replay.closeSuites(() => true);
}

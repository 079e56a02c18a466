import * as timers from 'node:timers';

// Read once: a test runner's fake timers replace these later, and would stop every cycle.
const { clearImmediate, clearTimeout, setImmediate, setTimeout } = timers;

/** Asks the event loop for one turn at a time. Only an awaited turn keeps the process alive. */
export class Turns {
  private timer: NodeJS.Timeout | null = null;
  private immediate: NodeJS.Immediate | null = null;

  constructor(private readonly onTurn: () => void) {}

  /** The loop's very next turn, whenever that is. It does not wake a loop that sleeps. */
  requestNext(): NodeJS.Immediate {
    this.immediate ??= setImmediate(this.fire).unref();
    return this.immediate;
  }

  /** A turn soon, even on a loop that sleeps. `hasWork` is false if it could only find a wait. */
  request(awaited: boolean, hasWork: boolean): void {
    if (awaited && hasWork) {
      this.requestNext().ref();
    } else {
      this.timer ??= setTimeout(this.fire, 1).unref();
      if (awaited) this.timer.ref();
    }
  }

  cancel(): void {
    if (this.timer !== null) clearTimeout(this.timer);
    if (this.immediate !== null) clearImmediate(this.immediate);
    this.timer = null;
    this.immediate = null;
  }

  private readonly fire = (): void => {
    this.cancel();
    this.onTurn();
  };
}

import * as timers from 'node:timers';

// Read once: a test runner's fake timers replace these later, and would stop every cycle.
const { clearImmediate, clearInterval, setImmediate, setInterval } = timers;

/**
 * Asks the event loop for turns. They come until they are called off, so one that throws is not the
 * last. Only those that are awaited keep the process alive.
 */
export class Turns {
  private timer: NodeJS.Timeout | null = null;
  private immediate: NodeJS.Immediate | null = null;

  constructor(private readonly onTurn: () => void) {}

  /** The loop's very next turn, whenever that is. It does not wake a loop that sleeps. */
  requestNext(): NodeJS.Immediate {
    this.immediate ??= setImmediate(this.fire).unref();
    return this.immediate;
  }

  /** A turn every millisecond, even on a loop that sleeps. `hasWork` brings the first forward. */
  request(awaited: boolean, hasWork: boolean): void {
    this.timer ??= setInterval(this.fire, 1).unref();
    if (awaited) this.timer.ref();
    else this.timer.unref();
    if (hasWork) this.requestNext().ref();
  }

  /** Calls off what `request` began. */
  rest(): void {
    const { timer } = this;
    if (timer === null) return;
    clearInterval(timer);
    this.timer = null;
  }

  cancel(): void {
    this.rest();
    this.dropImmediate();
  }

  private dropImmediate(): void {
    if (this.immediate !== null) clearImmediate(this.immediate);
    this.immediate = null;
  }

  private readonly fire = (): void => {
    this.dropImmediate();
    this.onTurn();
  };
}

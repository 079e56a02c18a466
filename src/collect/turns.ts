import * as timers from 'node:timers';

// The timers are read once, since a test runner's fake ones would stop every cycle.
const { clearImmediate, clearInterval, setImmediate, setInterval } = timers;

/**
 * Asks the event loop for turns. They come until they are called off, so one that throws is not the
 * last. Only those that are awaited keep the process alive.
 */
export class Turns {
  private timer: NodeJS.Timeout | null = null;
  private immediate: NodeJS.Immediate | null = null;

  constructor(private readonly onTurn: () => void) {}

  /** Asks for the loop's next turn, but does not wake a loop that sleeps. */
  requestNext(): NodeJS.Immediate {
    this.immediate ??= setImmediate(this.fire).unref();
    return this.immediate;
  }

  /** Asks for a turn each millisecond, even of an idle loop. With `hasWork`, one comes at once. */
  request(awaited: boolean, hasWork: boolean): void {
    this.timer ??= setInterval(this.fire, 1).unref();
    if (awaited) this.timer.ref();
    else this.timer.unref();
    if (hasWork) this.requestNext().ref();
  }

  /** Stops the timer that `request` started. */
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

import { clearImmediate, clearTimeout, setImmediate, setTimeout } from 'node:timers';

/** Asks the event loop for one turn at a time. Only an awaited turn keeps the process alive. */
export class Turns {
  private timer: NodeJS.Timeout | null = null;
  private immediate: NodeJS.Immediate | null = null;

  constructor(private readonly onTurn: () => void) {}

  /** `hasWork` is false when the turn could only find itself waiting. */
  request(awaited: boolean, hasWork: boolean): void {
    if (this.immediate !== null) return;
    // An immediate that holds no reference would not wake a sleeping loop; such a timer does.
    if (awaited && hasWork) {
      this.cancel();
      this.immediate = setImmediate(this.fire);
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
    this.timer = null;
    this.immediate = null;
    this.onTurn();
  };
}

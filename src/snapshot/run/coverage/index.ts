// Makes code that ran in a clone count as covered, once.
import { addIstanbul, type IstanbulCoverage, resetIstanbul, takeIstanbul } from './istanbul.js';
import { addV8, openSessions, resetV8, takeV8, type V8Coverage } from './v8.js';

export interface Counted {
  readonly kind: 'coverage';
  readonly istanbul: IstanbulCoverage;
  readonly v8: V8Coverage;
}

/** Made in the parent, just before the fork. */
export class Coverage {
  private readonly sessions = openSessions();

  /** In the clone, at its start. */
  reset(): void {
    resetIstanbul();
    resetV8(this.sessions);
  }

  /** In the clone, at its end. Null if there is nothing to tell the parent. */
  take(): Counted | null {
    const [istanbul, v8] = [takeIstanbul(), takeV8(this.sessions)];
    return istanbul.some(Boolean) || v8.some(Boolean) ? { kind: 'coverage', istanbul, v8 } : null;
  }

  /** In the parent. */
  add({ istanbul, v8 }: Counted): void {
    addIstanbul(istanbul);
    addV8(this.sessions, v8);
  }
}

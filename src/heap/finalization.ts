import { describe } from '../base/describe.js';
import { InvalidArgumentError, ReleasedError } from '../base/errors.js';
import type { Ref } from '../base/ref.js';
import { checkKey } from './checks.js';
import { Handle } from './epochs.js';
import { MortalMap } from './mortal-map.js';
import type { Restorable, Store } from './store.js';

interface Registration<Token = unknown> {
  readonly registry: { call(registration: Registration): void };
  readonly ref: Ref;
  readonly token: Token;
  /** Its object has been condemned, so `ref` may name another by now. */
  isDue: boolean;
}

/** @internal The callbacks that wait for a safepoint. */
export class DueCallbacks implements Restorable {
  queue: Registration[] = [];
  private running = false;

  constructor(readonly store: Store) {
    store.restorables.add(this);
  }

  /** Whether a callback can run. None can inside another, even if that passes a safepoint. */
  get any(): boolean {
    return this.queue.length > 0 && !this.running && !this.store.closed;
  }

  /** Whether some callback has yet to return. */
  get pending(): boolean {
    return (this.queue.length > 0 || this.running) && !this.store.closed;
  }

  runOne(): void {
    this.running = true;
    try {
      const { queue } = this;
      queue[queue.length - 1].registry.call(queue[queue.length - 1]);
    } finally {
      this.running = false;
    }
  }

  save(): () => void {
    const saved = [...this.queue];
    return () => {
      this.queue = [...saved];
    };
  }
}

/** Tells of the death of objects, without keeping them alive. A token is any JavaScript value. */
export class HeapFinalizationRegistry<Token = unknown> extends Handle {
  private readonly due: DueCallbacks;
  private readonly callback: (token: Token) => void;
  /** Every registration whose callback is still to come. */
  private readonly byToken = new Map<Token, Set<Registration<Token>>>();
  /** The registrations whose objects are not condemned yet. */
  private readonly byRef: MortalMap<Set<Registration<Token>>>;

  /** @internal */
  constructor(due: DueCallbacks, callback: (token: Token) => void) {
    if (typeof callback !== 'function') {
      throw new InvalidArgumentError(
        `heap.finalizationRegistry needs a function, not ${describe(callback)}.`,
      );
    }
    super(due.store.epochs);
    this.due = due;
    this.callback = callback;
    this.byRef = new MortalMap(due.store, (registrations) => {
      for (const registration of registrations) {
        if (!registration.isDue) due.queue.push(registration);
        registration.isDue = true;
      }
    });
    due.store.restorables.add(this);
  }

  /** The callback gets the token once, at a safepoint after the object is condemned. */
  register(ref: Ref, token: Token): void {
    this.checkUsable();
    checkKey(this.due.store, ref, 'registry.register');
    this.file({ registry: this, ref, token, isDue: false });
  }

  /** Calls off every callback with this token that has not run. True if there was one. */
  unregister(token: Token): boolean {
    this.checkUsable();
    for (const registration of this.byToken.get(token) ?? []) {
      const sharers = registration.isDue ? undefined : this.byRef.get(registration.ref);
      if (sharers?.delete(registration) && sharers.size === 0) this.byRef.delete(registration.ref);
    }
    return this.byToken.delete(token);
  }

  /** @internal Runs the callback of the last registration in the queue, and removes it. */
  call(registration: Registration): void {
    const token = registration.token as Token;
    const { callback } = this;
    const sharers = this.byToken.get(token);
    this.due.queue.pop();
    if (!sharers?.delete(registration as Registration<Token>)) return;
    if (sharers.size === 0) this.byToken.delete(token);
    callback(token);
  }

  /** @internal */
  save(): () => void {
    const saved = [...this.byToken.values()].flatMap((sharers) =>
      Array.from(sharers, (registration) => ({ registration, isDue: registration.isDue })),
    );
    return () => {
      this.forgetAll();
      for (const { registration, isDue } of saved)
        this.file(Object.assign(registration, { isDue }));
    };
  }

  /** @internal */
  protected free(): void {
    this.forgetAll();
    this.due.store.restorables.delete(this);
  }

  private forgetAll(): void {
    this.byRef.clear();
    this.byToken.clear();
  }

  private file(registration: Registration<Token>): void {
    const { ref, token, isDue } = registration;
    if (!isDue) {
      const sharers = this.byRef.get(ref) ?? new Set();
      this.byRef.set(ref, sharers);
      sharers.add(registration);
    }
    this.byToken.set(token, (this.byToken.get(token) ?? new Set()).add(registration));
  }

  private checkUsable(): void {
    this.due.store.checkOpen();
    if (!this.isHeld) throw new ReleasedError('finalization registry');
  }
}

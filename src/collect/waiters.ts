import type { Cycle } from './stats.js';

interface Waiter {
  /** The first cycle that starts after the call. */
  readonly number: number;
  resolve(cycle: Cycle): void;
  reject(error: unknown): void;
}

/** The pending calls of `collect()`, oldest first. One leaves the queue only once it is settled. */
export class Waiters {
  private readonly queue: Waiter[] = [];

  get any(): boolean {
    return this.queue.length > 0;
  }

  add(number: number): Promise<Cycle> {
    return new Promise((resolve, reject) => this.queue.push({ number, resolve, reject }));
  }

  needCycleAfter(number: number): boolean {
    return (this.queue.at(-1)?.number ?? 0) > number;
  }

  resolveUpTo(cycle: Cycle): void {
    for (const { queue } = this; queue[0]?.number <= cycle.number; queue.shift())
      queue[0].resolve(cycle);
  }

  forget(): void {
    this.queue.length = 0;
  }

  rejectAll(error: unknown): void {
    for (const { queue } = this; queue.length > 0; queue.shift()) queue[0].reject(error);
  }
}

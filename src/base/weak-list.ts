/** A list that does not keep its members alive. */
export class WeakList<T extends object> {
  readonly #entries = new Set<WeakRef<T>>();

  add(member: T): void {
    this.#entries.add(new WeakRef(member));
  }

  delete(member: T): void {
    for (const entry of this.#entries) {
      if ((entry.deref() ?? member) === member) this.#entries.delete(entry);
    }
  }

  members(): T[] {
    return [...this.#entries].flatMap((entry) => entry.deref() ?? []);
  }
}

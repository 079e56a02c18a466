import { mapKey } from '../base/map-key.js';

// A Map refuses its 2^24th entry.
const ENTRIES_PER_MAP = 2 ** 23;

/** Numbers distinct values from 0, in the order in which they are first seen. */
export class Numbering<Value> {
  readonly values: Value[] = [];
  private readonly maps = [new Map<Value | string, number>()];

  numberOf(value: Value): number {
    const key = mapKey(value);
    for (const map of this.maps) {
      const known = map.get(key);
      if (known !== undefined) return known;
    }
    if (this.maps[0].size === ENTRIES_PER_MAP) this.maps.unshift(new Map());
    this.maps[0].set(key, this.values.length);
    return this.values.push(value) - 1;
  }
}

// A least-recently-used cache of byte strings. An operation looks up one key. A hit moves the entry
// to the young end; a miss evicts the oldest entry and stores a new value.
import { HeapMap } from '../../heap/map.js';
import { mix, mixBytes } from './checksum.js';
import { defineWorkload, type WorkloadInput, type WorkloadRun } from './workload.js';

/** A key's remainder picks its value's length. With length words, values take 128, 256, 512 and 1024 bytes. */
const VALUE_LENGTHS = [124, 252, 508, 1024];
/** An entry takes the mean value's bytes, and those of the map's entry and bucket. */
const MEAN_ENTRY_BYTES = 480 + 32 + 4;
const KEYS_PER_ENTRY = 16;

interface Host<Value> {
  readonly map: Iterable<[number, Value]> & {
    get(key: number): Value | undefined;
    set(key: number, value: Value): unknown;
    delete(key: number): boolean;
  };
  oldestKey(): number;
  store(bytes: Uint8Array): Value;
  read(value: Value): Uint8Array;
}

function run<Value>({ liveBytes, random }: WorkloadInput, host: Host<Value>): WorkloadRun {
  const { map } = host;
  const capacity = Math.max(1, Math.floor(liveBytes / MEAN_ENTRY_BYTES));
  const logKeys = Math.log(capacity * KEYS_PER_ENTRY);
  const drafts = VALUE_LENGTHS.map((length) => new Uint8Array(length));
  const fetch = (key: number) => host.store(drafts[key % drafts.length].fill(random.int(256)));

  for (let key = capacity; key > 0; key--) map.set(key, fetch(key));
  let hits = 0;
  return {
    operation() {
      // Zipf's law: key k is asked for in proportion to about 1 / k.
      const key = Math.exp(random() * logKeys) | 0;
      const cached = map.get(key);
      if (cached !== undefined) hits++;
      map.delete(cached === undefined ? host.oldestKey() : key);
      map.set(key, cached ?? fetch(key));
    },
    checksum() {
      let hash = hits;
      for (const [key, value] of map) hash = mixBytes(mix(hash, key), host.read(value));
      return hash >>> 0;
    },
  };
}

export const cache = defineWorkload({
  name: 'cache',
  setup(input) {
    const { bytes } = input.heap;
    const map = new HeapMap<number>(input.heap);
    return run(input, {
      map,
      oldestKey: () => map.oldestKey() as number,
      store: (value) => bytes.from(value),
      read: (value) => bytes.copy(value),
    });
  },
  setupV8(input) {
    const map = new Map<number, Uint8Array>();
    // A fresh iterator would have to step over every deleted entry, so one serves the whole run.
    let hand: Iterator<number> | undefined;
    return run(input, {
      map,
      oldestKey() {
        hand ??= map.keys();
        return hand.next().value;
      },
      store: (value) => value.slice(),
      read: (value) => value,
    });
  },
});

// The message-queue latency test: a window of the latest 1 KiB messages. An operation pushes one
// message, and the oldest falls out. Every object lives long and then dies.
import { mixBytes } from './checksum.js';
import { defineWorkload, type WorkloadInput, type WorkloadRun } from './workload.js';

const MESSAGE_BYTES = 1024;
const SLOT_BYTES = MESSAGE_BYTES + 4;
const PUBLISHED_WINDOW = 200_000;

interface Window {
  /** Makes a message in which every byte is `fill`. */
  put(slot: number, fill: number): void;
  read(slot: number): Uint8Array;
}

function run({ liveBytes, random }: WorkloadInput, open: (slots: number) => Window): WorkloadRun {
  const slots = Math.max(1, Math.floor(liveBytes / SLOT_BYTES));
  const window = open(slots);
  let next = 0;
  function push(): void {
    window.put(next, random.int(256));
    next = (next + 1) % slots;
  }
  for (let i = 0; i < slots; i++) push();
  return {
    operation: push,
    checksum() {
      let hash = 0;
      for (let slot = 0; slot < slots; slot++) hash = mixBytes(hash, window.read(slot));
      return hash >>> 0;
    },
  };
}

export const queue = defineWorkload({
  name: 'queue',
  defaultLive: PUBLISHED_WINDOW * SLOT_BYTES,
  defaultOperations: 1_000_000,
  setup: (input) =>
    run(input, (slots) => {
      const { arrays, bytes } = input.heap;
      const ring = input.heap.root(arrays.alloc(slots)).ref;
      const message = new Uint8Array(MESSAGE_BYTES);
      return {
        put: (slot, fill) => arrays.set(ring, slot, bytes.from(message.fill(fill))),
        read: (slot) => bytes.copy(arrays.get(ring, slot)),
      };
    }),
  setupV8: (input) =>
    run(input, (slots) => {
      const ring = new Array<Uint8Array>(slots);
      return {
        put(slot, fill) {
          ring[slot] = new Uint8Array(MESSAGE_BYTES).fill(fill);
        },
        read: (slot) => ring[slot],
      };
    }),
});

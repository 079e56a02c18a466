import { availableCollectors, Heap } from 'forkmark';
import { COLLECTORS } from '../../dist/collect/collectors.js';
import { nativeSystem } from '../../dist/native/system.js';

const marking = (...ways) =>
  availableCollectors().filter((name) => ways.includes(COLLECTORS[name].marks));
/** The collectors that have a native marker of their own. */
export const collecting = marking('in-place', 'concurrently');
export const concurrent = marking('concurrently');
/** The built-in collectors that are written in TypeScript. */
export const defined = marking('in-steps');
export const has = (name) => collecting.includes(name);
/** Linux, with its own calls switched on. */
export const onLinux =
  process.platform === 'linux' && !process.env.FORKMARK_ADDON?.includes('forkmark_portable');

/** Null if `copy` has its write watch here. */
export function whyNoWriteWatch() {
  const heap = new Heap({ collector: 'copy', limit: '1MiB' });
  const { collectorNote } = heap.stats();
  heap.close();
  return collectorNote;
}

const opened = [];
const armed = new Set();

/** Call inside `describe`: closes its heaps and disarms its faults after each test. */
export function cleanUpAfterEach() {
  afterEach(() => {
    disarmFaults();
    for (const heap of opened.splice(0)) heap.close();
  });
}

export function openHeap(options = {}) {
  const heap = new Heap({ limit: '64MiB', auto: false, ...options });
  opened.push(heap);
  return heap;
}

export function armFault(call, code, count = 1) {
  if (!nativeSystem().armFault?.(call, code, count)) throw new Error('This needs the test build.');
  armed.add(call);
}

export function disarmFaults() {
  for (const call of armed) nativeSystem().armFault(call, 0, 0);
  armed.clear();
}

/** Keeps the next marker from doing anything for a while, or until it is stopped. */
export const delayNextMark = (ms) => armFault('markDelayMs', ms);

/** A shape of list links, with helpers that build a list and add up its values. */
export function links(heap) {
  const Link = heap.shape('Link', { next: 'ref', value: 'i32' });
  const { next, value } = Link.fields;
  const build = (length) => {
    let head = 0;
    for (let i = 1; i <= length; i++) {
      const link = Link.alloc();
      next.set(link, head);
      value.set(link, i);
      head = link;
    }
    return head;
  };
  const sum = (head) => {
    let total = 0;
    for (let link = head; link !== 0; link = next.get(link)) total += value.get(link);
    return total;
  };
  return { Link, next, value, build, sum };
}

export const sumUpTo = (length) => (length * (length + 1)) / 2;

/** Calls safepoints until `done` says so. */
export function spin(heap, done) {
  const deadlineMs = Date.now() + 30_000;
  while (!done()) {
    heap.safepoint();
    if (Date.now() > deadlineMs) throw new Error(`Still '${heap.phase}' after 30 s.`);
  }
}

/** Sends marks down each of the marker's paths in turn, until the function returned is called. */
export function takeEveryMarkPath() {
  nativeSystem().armFault?.('markPaths', 1, 2 ** 30);
  return () => nativeSystem().armFault?.('markPaths', 0, 0);
}

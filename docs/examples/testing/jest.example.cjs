// npx jest --config docs/examples/testing/jest.config.json
const { EventEmitter } = require('node:events');
const { Heap } = require('forkmark');
const { assertNoLeaks, assertUnchanged } = require('forkmark/testing');
const { median, Widget } = require('./widget.cjs');

const bus = new EventEmitter();

jest.useFakeTimers();

test('lets go of a closed widget', async () => {
  await assertNoLeaks(({ track }) => {
    track(new Widget(bus)).close();
  });
});

test('leaves the samples as they were', async () => {
  const samples = Uint8Array.of(3, 1, 2);
  await assertUnchanged(samples, () => median(samples));
});

test('releases its root in a forkmark heap', async () => {
  const heap = new Heap({ limit: '16MiB' });
  try {
    const greet = () => heap.root(heap.strings.from('hello')).release();
    await assertNoLeaks(greet, { heap });
  } finally {
    heap.close();
  }
});

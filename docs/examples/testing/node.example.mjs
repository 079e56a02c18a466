// node --test docs/examples/testing/node.example.mjs
import { EventEmitter } from 'node:events';
import { test } from 'node:test';
import { assertNoLeaks, assertUnchanged } from 'forkmark/testing';
import { median, Widget } from './widget.cjs';

const bus = new EventEmitter();

test('lets go of a closed widget, with the timers mocked', async (t) => {
  t.mock.timers.enable();
  await assertNoLeaks(({ track }) => {
    track(new Widget(bus)).close();
  });
});

test('leaves the samples as they were', async () => {
  const samples = Uint8Array.of(3, 1, 2);
  await assertUnchanged(samples, () => median(samples));
});

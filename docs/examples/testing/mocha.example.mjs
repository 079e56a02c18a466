// npx mocha docs/examples/testing/mocha.example.mjs
import { EventEmitter } from 'node:events';
import { assertNoLeaks, assertUnchanged } from 'forkmark/testing';
import { median, Widget } from './widget.cjs';

const bus = new EventEmitter();

it('lets go of a closed widget', () =>
  assertNoLeaks(({ track }) => {
    track(new Widget(bus)).close();
  }));

it('leaves the samples as they were', () => {
  const samples = Uint8Array.of(3, 1, 2);
  return assertUnchanged(samples, () => median(samples));
});

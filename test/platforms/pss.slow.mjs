import assert from 'node:assert/strict';
import { onLinux } from '../support/heaps.mjs';
import { passesWithForkedPss } from './support.mjs';

(onLinux ? describe : describe.skip)('pss', () => {
  it("passes the model test's full heap against a forked clone, with a tiny cache", async () => {
    assert.ok((await passesWithForkedPss('pss: full')) >= 2);
  }).timeout(0);
});

import assert from 'node:assert/strict';
import { formatSize, parseSize } from '../../dist/base/sizes.js';

describe('sizes', () => {
  it('are read as people type them, in powers of 1024', () => {
    for (const text of [
      '1g',
      '1 GiB',
      '1024MB',
      ' 1gb ',
      '1Gi',
      '1073741824',
      '1048576 k',
      2 ** 30,
    ]) {
      assert.equal(parseSize(text), 2 ** 30);
    }
    assert.equal(parseSize('1.5gb'), 1.5 * 2 ** 30);
    assert.equal(parseSize('12 bytes'), 12);
  });

  it('are refused when they are not sizes', () => {
    for (const text of ['', 'g', '-1g', '1,5g', '1 gig', '1e', Infinity, -1, null, {}]) {
      assert.throws(() => parseSize(text), { code: 'ERR_INVALID_ARGUMENT' });
    }
  });

  it('are written with three digits', () => {
    assert.deepEqual([0, 1023, 1536, 2.5 * 2 ** 30].map(formatSize), [
      '0 B',
      '1023 B',
      '1.5 KiB',
      '2.5 GiB',
    ]);
  });
});

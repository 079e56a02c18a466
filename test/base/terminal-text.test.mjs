import assert from 'node:assert/strict';
import { alignColumns } from '../../dist/base/terminal-text.js';

describe('alignColumns', () => {
  const rows = [
    ['a', '100', 'long'],
    ['bbb', '2', 'x'],
  ];

  it('puts a name to the left, and figures to the right', () => {
    assert.deepEqual(alignColumns(rows), ['a    100  long', 'bbb    2     x']);
  });

  it('takes other columns as figures, and ends no line in spaces', () => {
    const lines = alignColumns(rows, (column) => column < 2);
    assert.deepEqual(lines, ['  a  100  long', 'bbb    2  x']);
  });

  it('measures a cell after escaping it', () => {
    assert.deepEqual(
      alignColumns([
        ['\n', '1'],
        ['a', '2'],
      ]),
      ['\\u000a  1', 'a       2'],
    );
  });

  it('takes no rows, and more than a call has room for', () => {
    assert.deepEqual(alignColumns([]), []);
    assert.equal(alignColumns(Array(200_000).fill(['a'])).length, 200_000);
  });
});

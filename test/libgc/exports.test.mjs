import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { boehmLibrary, describeLibgc, pass, run } from './support/programs.mjs';

/** The names that Boehm 8.2.12 has added since 8.2.2, which is the one that Debian 12 installs. */
const NEWER_NAMES = ['GC_get_sp_corrector', 'GC_set_sp_corrector'];

describeLibgc("libgc.so.1's names", () => {
  it("are all of those that the system's library exports, and the newest 8.2's", () => {
    const table = execFileSync('nm', ['-D', '--defined-only', boehmLibrary()], {
      encoding: 'utf8',
    });
    const names = table.match(/\bGC_\w+/g);
    assert.ok(names.length > 200);
    const input = [...names, ...NEWER_NAMES, 'GC_no_such_name'].join('\n');
    const { lines } = pass('clones', 'print_missing_names', 'fork', { input });
    assert.deepEqual(lines, ['GC_no_such_name']);
  });

  it('end the program, by name, where they are not supported', () => {
    const { status, stderr, lines } = run('clones', 'add_a_toggle_ref', 'fork');
    assert.notEqual(status, 0);
    assert.deepEqual(lines, []);
    assert.match(stderr, /GC_toggleref_add/);
  });
});

// Harness: one-build
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { node, root, useSandbox } from '../profile/sandbox.mjs';

(process.platform === 'linux' ? describe : describe.skip)(
  'a reader with 2 GiB of addresses',
  () => {
    const sandbox = useSandbox();

    /** In `line`, `forkmark` is the command. It may write no file of more than a few MiB. */
    function refusalOf(line) {
      sandbox.write('handlers.mjs', 'export function unhandled() {}');
      const script = `ulimit -v ${2 ** 21}; ulimit -f 8192; node=$1 main=$2
      forkmark() { "$node" "$main" "$@"; }; ${line}`;
      const args = ['-c', script, 'sh', node, join(root, 'dist/cli/main.js')];
      const { status, stderr } = spawnSync('sh', args, {
        cwd: sandbox.path('.'),
        encoding: 'utf8',
      });
      assert.equal(status, 1, stderr);
      return stderr;
    }

    for (const [line, message] of [
      ['yes junk | forkmark inspect /dev/stdin', /not a heap snapshot.* at byte 0/],
      ["yes '' | forkmark inspect /dev/stdin", /white space at byte 0 is longer than the limit/],
      [`yes '{"a":' | forkmark inspect /dev/stdin`, /before any known key is longer than/],
      ['ln -s /dev/zero a.jsonl; forkmark inspect a.jsonl', /line 1 is not JSON/],
      ['yes junk | forkmark script handlers.mjs -', /not a trace.* at byte 0/],
      [`yes '{"snapshot":[' | forkmark script handlers.mjs /dev/stdin`, /those of a heap snapshot/],
      ['yes junk | gzip | forkmark report /dev/stdin', /not a result file.* at byte 0/],
      [`yes '{"id":1}' | forkmark report /dev/stdin`, /not a result file.* at byte 9/],
      [`yes '{"traceEvents":[' | forkmark report /dev/stdin`, /those of a trace/],
      [`{ echo '{"a":"'; cat /dev/zero; } | forkmark report /dev/stdin`, /limit of 256 MiB/],
    ]) {
      it(`refuses the endless input of \`${line}\``, () => assert.match(refusalOf(line), message));
    }

    it('refuses a result file past the limit by its size', () => {
      truncateSync(sandbox.write('r.json', '{"format":1,"trials":['), 2 ** 34);
      assert.match(
        refusalOf('forkmark report r.json'),
        /r\.json: it is longer than the limit of 256 MiB/,
      );
    });
  },
);

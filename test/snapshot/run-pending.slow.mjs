// Harness: mostly-asleep
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { snapshot } from 'forkmark';
import { canCloneRuntime, folderPerTest } from './support.mjs';

(canCloneRuntime ? describe : describe.skip)(
  'a request that the function of snapshot.run has not awaited',
  () => {
    const folder = folderPerTest();

    it('fails the run with its error, after longer than a loop is given', async () => {
      const pipe = join(folder(), 'pipe');
      await new Promise((made) => execFile('mkfifo', [pipe], made));
      const readSlowly = () => {
        spawn('sh', ['-c', 'sleep 4; printf late > "$0"', pipe], { stdio: 'ignore' }).unref();
        readFile(pipe, 'utf8').then(assert.fail);
      };
      await assert.rejects(snapshot.run(readSlowly), { message: 'late' });
    });

    it('does not fail the run if a loop keeps making it afresh', async () => {
      const poll = () => void setInterval(() => execFile('sleep', ['0.4'], assert.ifError), 60_000);
      assert.equal(await snapshot.run(poll), undefined);
    });

    it('fails the run by name if it does not end', () =>
      assert.rejects(
        snapshot.run(() => void execFile('sleep', ['60'], assert.ifError)),
        { code: 'ERR_RUN_STUCK', message: /left the command `sleep 60` pending/ },
      ));
  },
);

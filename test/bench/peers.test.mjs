import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { toMarkdown } from '../../bench/peers/markdown.mjs';
import { runPeerTrial } from '../../bench/peers/trial.mjs';

const script = fileURLToPath(new URL('../../bench/peers/run.mjs', import.meta.url));

describe('bench:peers', () => {
  it('skips each missing peer by name, and still measures forkmark', () => {
    const folder = mkdtempSync(join(tmpdir(), 'forkmark-peers-'));
    try {
      const json = join(folder, 'run.json');
      const args = ['--live=1m', '--trials=1', '--cycles=1', '--collectors=stw', `--json=${json}`];
      const { status, stdout, stderr } = spawnSync(process.execPath, [script, ...args], {
        env: { ...process.env, PATH: folder },
        encoding: 'utf8',
      });
      assert.equal(status, 0, stderr);
      for (const name of ['Boehm', 'D fork:1', 'ZGC']) {
        assert.match(stdout, new RegExp(`${name} is skipped: \\w+ was not found.*apt install`));
      }
      assert.match(stdout, /\| `stw` \| 2.5 MiB \|/);
      assert.equal(JSON.parse(readFileSync(json, 'utf8')).trials.length, 1);
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  it('fails a peer that crashes, gives up, or does other work', async () => {
    const model = {
      liveBytes: 4096,
      seed: 1,
      warmUpOperations: 0,
      operations: 10,
      elapsedMs: 1000,
    };
    const printing = (answer) => `console.log('${JSON.stringify(answer)}'); process.stdin.resume()`;
    for (const [code, failure] of [
      ['console.error("out of memory"); process.exit(3)', /status 3: out of memory/],
      [printing({ operations: 4 }), /gave up at 40%/],
      [printing({ operations: 10, nodeBytes: 48 }), /a node takes 48 bytes/],
      [printing({ operations: 10, nodeBytes: 32, checksum: 5 }), /checksum 5, not \d+/],
    ]) {
      const peer = { command: () => [process.execPath, '-e', code] };
      assert.match((await runPeerTrial(peer, {}, model)).failure, failure);
    }
  });

  it('takes medians, and compares with the best peer of each table', () => {
    const figures = (maxMs, opsPerSecond) => ({ latency: { maxMs, p999Ms: 1 }, opsPerSecond });
    const stw = { label: 'stw', collector: 'stw', liveBytes: 1, operations: 1, noiseFloorMs: 1 };
    const boehm = { peer: 'boehm', label: 'Boehm', limitBytes: 1024 };
    const text = toMarkdown({
      machine: {},
      warnings: [],
      failures: [],
      trials: [9, 10, 90].map((ms) => ({ ...stw, ...figures(ms, 300), cycles: [{ markMs: ms }] })),
      peerTrials: [
        { ...boehm, ...figures(100, 200), memory: 'limit', variant: 'serial', marksMs: [25] },
        { ...boehm, ...figures(5, 600), memory: 'ample' },
        { peer: 'zgc', label: 'ZGC', memory: 'limit', limitBytes: 1024, failure: 'gave up' },
      ],
    });
    const [atLimit, ample] = text.split('### With ample memory');
    assert.ok(atLimit.includes('| `stw` | 0.1× | 1.5× |'), text);
    assert.ok(ample.includes('| `stw` | 2× | 0.5× |'), text);
    assert.ok(text.includes('| 10 ms | 25 ms | 2.5× |'), text);
    assert.match(text, /ZGC in 1 KiB failed: gave up/);
  });
});

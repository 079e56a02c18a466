// What every prebuilt binary must do. Copy it into a project that has forkmark installed, and run it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { availableCollectors, Heap, NULL, snapshot } from 'forkmark';

const require = createRequire(import.meta.url);
const cli = join(dirname(require.resolve('forkmark')), 'cli/main.js');
const forkmark = (...args) =>
  execFileSync(process.execPath, [cli, ...args], { encoding: 'utf8', stdio: 'pipe' });
// QEMU's user mode aborts when the child of a threaded process starts a thread.
const markThreads = process.argv.includes('--emulated') ? 1 : 2;

for (const collector of availableCollectors().filter((name) => name !== 'none')) {
  const heap = new Heap({ collector, limit: '32MiB', auto: false, verify: true, markThreads });
  const Link = heap.shape('Link', { next: 'ref', weight: 'f64' });
  const list = heap.root(NULL);
  for (let i = 0; i < 50_000; i++) {
    const link = Link.alloc();
    Link.fields.next.set(link, list.ref);
    if (i % 2 === 0) list.ref = link;
  }
  const { liveObjects, freedObjects, fallback } = await heap.collect();
  assert.deepEqual([collector, liveObjects, freedObjects, fallback], [collector, 25e3, 25e3, null]);
  heap.close();
}

// An exception of the addon's own must unwind.
const addon = Object.keys(require.cache).find((path) => path.endsWith('.node'));
assert.throws(() => require(addon).probeBackend('absent'), /not built/);

const state = Buffer.alloc(1 << 20);
const snap = snapshot.capture({ buffers: [state] });
state.fill(1, 70_000, 70_003);
assert.deepEqual(snap.diff(state), [{ offset: 70_000, length: 3 }]);
snap.restore(state);
snap.release();
assert.equal(state.indexOf(1), -1);

if (addon.includes('glibc') && markThreads > 1) {
  assert.equal(await snapshot.run(() => state.fill(7)[0]), 7);
  assert.equal(state[0], 0);
  await snapshot.writeHeapSnapshot('job.heapsnapshot');
  assert.ok(JSON.parse(readFileSync('job.heapsnapshot', 'utf8')).nodes.length > 0);
}

const small = ['--live', '2m', '--trials', '1', '--cycles', '1', '--html', 'report.html'];
assert.match(forkmark('bench', '--collectors', 'stw,snapshot', ...small), /Verdict/);
assert.match(readFileSync('report.html', 'utf8'), /stw/);

console.log(`${addon} works: ${availableCollectors().join(', ')}`);

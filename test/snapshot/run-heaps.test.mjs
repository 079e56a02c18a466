import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { snapshot, startTrace } from 'forkmark';
import {
  cleanUpAfterEach,
  collecting,
  concurrent,
  delayNextMark,
  links,
  openHeap,
  spin,
  sumUpTo,
} from '../support/heaps.mjs';
import { canCloneRuntime, folderPerTest, until } from './support.mjs';

const LENGTH = 5000;
const policy = { startAtBytes: () => 2 ** 20 };

function fixture(options) {
  const heap = openHeap({ limit: '32MiB', verify: true, policy, ...options });
  const list = links(heap);
  const root = heap.root(list.build(LENGTH));
  const name = heap.root(heap.strings.from('parent'));
  const weak = heap.weak(list.build(LENGTH));
  const read = () => [list.sum(root.ref), heap.strings.get(name.ref)];
  return { heap, list, root, name, weak, read };
}

/** With `auto` off, a cycle moves only at these safepoints. */
function leavePhase({ heap, list }) {
  const { phase } = heap;
  const { cycles } = heap.stats();
  spin(heap, () => {
    if (heap.phase !== phase || heap.stats().cycles > cycles) return true;
    if (phase === 'idle') list.build(1000);
    return false;
  });
}

(canCloneRuntime ? describe : describe.skip)('a heap in the clone of a run', () => {
  const folder = folderPerTest();
  cleanUpAfterEach();

  for (const collector of [...collecting, 'none']) {
    for (const layout of ['inline', 'split']) {
      it(`works and collects under ${collector}, ${layout}, in each phase`, async () => {
        const made = fixture({ collector, layout });
        const { heap, list, root, name, weak, read } = made;
        const inClone = async () => {
          const found = read();
          list.value.set(root.ref, 0);
          name.ref = heap.strings.from('clone');
          const { fallback } = await heap.collect();
          // These take the place of whatever was wrongly freed.
          list.build(3 * LENGTH);
          heap.collectSync();
          const seen = [found, read(), fallback, weak.deref() === 0];
          heap.close();
          return seen;
        };
        const before = read();
        const changed = [sumUpTo(LENGTH - 1), 'clone'];
        const phases = [];
        do {
          const { phase } = heap;
          phases.push(phase);
          const seen = await snapshot.run(inClone);
          assert.deepEqual(seen, [before, changed, null, collector !== 'none'], phase);
          assert.equal(heap.phase, phase);
          if (concurrent.includes(collector)) leavePhase(made);
        } while (heap.phase !== 'idle');
        // A preparation may be over within one safepoint.
        assert.deepEqual(
          phases.filter((phase) => phase !== 'preparing'),
          concurrent.includes(collector) ? ['idle', 'marking', 'sweeping'] : ['idle'],
        );
        heap.collectSync();
        list.build(3 * LENGTH);
        assert.deepEqual(read(), before);
        assert.equal(heap.stats().fallbacks, 0);
      });
    }
  }

  for (const collector of concurrent) {
    it(`does not see what the parent does meanwhile under ${collector}`, async () => {
      const made = fixture({ collector });
      const { heap, list, root, read } = made;
      const [begun, changed] = ['begun', 'changed'].map((name) => join(folder(), name));
      while (heap.phase !== 'sweeping') leavePhase(made);
      const running = snapshot.run(async () => {
        fs.writeFileSync(begun, '');
        await until('the parent', () => fs.existsSync(changed));
        heap.collectSync();
        list.build(3 * LENGTH);
        return read();
      });
      await until('the clone', () => fs.existsSync(begun));
      list.value.set(root.ref, 0);
      root.ref = 0;
      heap.collectSync();
      fs.writeFileSync(changed, '');
      assert.deepEqual(await running, [sumUpTo(LENGTH), 'parent']);
    });
  }

  it("neither settles the parent's collect() nor adds to its trace", async () => {
    const trace = startTrace(join(folder(), 'trace.json'));
    const { heap } = fixture({ collector: 'fork', verify: false });
    delayNextMark(50);
    let settled = false;
    const collected = heap.collect().then(() => {
      settled = true;
    });
    const [before, after] = await snapshot.run(async () => {
      const atFirst = settled;
      await heap.collect();
      return [atFirst, settled];
    });
    await collected;
    trace.close();
    assert.equal(after, before);
    const { traceEvents } = JSON.parse(fs.readFileSync(trace.path));
    assert.equal(traceEvents.filter(({ name, ph }) => name === 'cycle' && ph === 'b').length, 1);
  });

  it('can be opened there, under every collector', async () => {
    const sums = await snapshot.run(async () => {
      const found = [];
      for (const collector of collecting) {
        const { heap, read } = fixture({ collector });
        const { fallback } = await heap.collect();
        found.push(fallback ?? read()[0]);
        heap.close();
      }
      return found;
    });
    assert.deepEqual(
      sums,
      collecting.map(() => sumUpTo(LENGTH)),
    );
  });
});

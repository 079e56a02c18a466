import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describeLibgc, holdClones, pass } from './support/programs.mjs';

describeLibgc("libgc.so.1's heap size", () => {
  // Stress would collect regardless, and write over gigabytes that are otherwise never touched.
  for (const mode of ['boehm', 'stw', 'fork']) {
    const scene = (name, env) => pass('sizes', name, mode, { env });

    it(`starts at GC_INITIAL_HEAP_SIZE (${mode})`, () => {
      for (const size of ['256M', '262144k', '268435456'])
        scene('start_with_256_mib', { GC_INITIAL_HEAP_SIZE: size });
    });

    it(`stops at GC_MAXIMUM_HEAP_SIZE, calls back and recovers (${mode})`, () => {
      scene('fill_32_mib', { GC_MAXIMUM_HEAP_SIZE: '32M' });
    });

    it(`only grows under GC_DONT_GC (${mode})`, () => {
      scene('never_collect', { GC_DONT_GC: '1' });
    });

    it(`refuses a size that no machine has (${mode})`, () => {
      scene('ask_for_too_much');
    });

    it(`keeps up with large objects, and with a slow clone (${mode})`, () => {
      scene('follow_a_drop_with_large_objects', mode === 'fork' ? holdClones(40) : {});
    });

    it(`collects before many finalizers pile up (${mode})`, () => {
      const env = { FORKMARK_TEST_ALWAYS_CLONE: undefined };
      pass('finalizers', 'keep_few_finalizers_waiting', mode, { env });
    });

    it(`grows past 4 GiB (${mode})`, () => {
      scene('grow_past_4_gib');
    });
  }

  for (const mode of ['stw', 'fork']) {
    const env = { FORKMARK_TEST_ALWAYS_CLONE: undefined };

    it(`can fill a limit on addresses, with either kind of object (${mode})`, () => {
      pass('sizes', 'fill_an_address_limit_in_each_space', mode);
    });

    it(`stays small under mlockall (${mode})`, function () {
      if (process.getuid() !== 0) this.skip();
      pass('sizes', 'lock_all_memory', mode);
    });

    it(`refuses more than the machine has, as the kernel does (${mode})`, function () {
      if (readFileSync('/proc/sys/vm/overcommit_memory', 'utf8').trim() === '1') this.skip();
      pass('sizes', 'ask_for_twice_the_machine', mode);
    });

    it(`shrinks after a burst that leaves survivors all over (${mode})`, () => {
      pass('sizes', 'drop_most_of_a_burst', mode, { env });
    });

    it(`fills a hole before it grows (${mode})`, () => {
      pass('sizes', 'fill_a_hole_before_growing', mode, { env });
    });

    for (const name of [
      'finalize_the_last_object',
      'finalize_twice_on_one_stack',
      'keep_few_finalizers_waiting_beside_live_data',
      'hold_memory_outside',
    ]) {
      it(`is prompt with finalizers: ${name} (${mode})`, () =>
        pass('finalizers', name, mode, { env }));
    }
  }

  it('is as prompt with memory held outside when every mark is in a clone', () =>
    pass('finalizers', 'hold_memory_outside', 'fork'));

  it("costs a thread at most twice what Boehm's does", () => {
    const [theirs, ours] = ['boehm', 'fork'].map((mode) =>
      Number(pass('sizes', 'start_a_crowd_of_threads', mode).lines[0]),
    );
    assert.ok(ours < 2 * theirs, `${ours} bytes against ${theirs}`);
  });

  it('is not collected under stress before a program has set itself up', () => {
    pass('sizes', 'make_eight_tiny_objects', 'stress');
  });

  // Under fork the rule is the same, but the count also depends on how long each clone takes.
  for (const mode of ['boehm', 'stw']) {
    it(`collects more often with a larger GC_FREE_SPACE_DIVISOR (${mode})`, () => {
      const [few, many] = ['1', '12'].map((divisor) =>
        Number(
          pass('sizes', 'count_cycles', mode, { env: { GC_FREE_SPACE_DIVISOR: divisor } }).lines[0],
        ),
      );
      assert.ok(many > 2 * few, `${many} cycles against ${few}`);
    });
  }
});

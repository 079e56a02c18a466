import assert from 'node:assert/strict';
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

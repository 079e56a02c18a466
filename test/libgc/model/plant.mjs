// The part of `npm run test:planted` that builds a libgc.so.1 with a bug in a copy of one file.
import { join } from 'node:path';
import { buildPatched } from '../../support/patched-build.mjs';
import { compileInto } from '../support/programs.mjs';
import { passModel, runModel } from './run.mjs';

const MOST_SEEDS = 20;
/** The model's own checks, and a marker that follows a pointer into a freed object. */
const FINDING = /^The model disagrees|^Ended with SIGSEGV/;

/** Returns how the model test found the bug, which `patch` plants in the text of `file`. */
export function huntInLibgc({ file, mode = 'fork', features }, patch) {
  const run = { mode, features, markers: 1, steps: 6000 };
  const output = join(compileInto('planted'), 'libgc.so.1');
  passModel({ ...run, seed: 1 });
  const ours = buildPatched(
    { file: `libgc/${file}`, target: 'gc_common', library: 'gc_test.so', output },
    patch,
  );
  for (let seed = 1; seed <= MOST_SEEDS; seed++) {
    const { finding, story } = runModel({ ...run, seed, ours });
    if (finding === undefined) continue;
    if (!FINDING.test(finding)) throw new Error(`The run failed in another way. ${story}`);
    return `found in run ${seed}: ${finding}`;
  }
  throw new Error(`It survived ${MOST_SEEDS} runs.`);
}

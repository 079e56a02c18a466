// The part of `npm run test:planted` that builds a libgc.so.1 with a bug in a copy of one file.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../../scripts/build/native-files.mjs';
import { compileInto } from '../support/programs.mjs';
import { passModel, runModel } from './run.mjs';

const MOST_SEEDS = 20;
/** The model's own checks, and a marker that follows a pointer into a freed object. */
const FINDING = /^The model disagrees|^Ended with SIGSEGV/;
const build = join(root, 'build');

/** gyp's makefiles keep the command that made each file, on the first line of its dependencies. */
function commandOf(target) {
  const record = readFileSync(join(build, 'Release/.deps', `${target}.d`), 'utf8');
  return /^cmd_\S+ := (.*)/.exec(record)[1];
}

/** Returns the path of the library. Every other object file is the test build's own. */
function buildWith(file, patch, folder) {
  const source = `../native/libgc/${file}`;
  const object = `Release/obj.target/gc_common/native/libgc/${file.replace(/cc$/, 'o')}`;
  const library = 'Release/obj.target/gc_test.so';
  const [copy, copysObject, output] = ['bug.cc', 'bug.o', 'libgc.so.1'].map((name) =>
    join(folder, name),
  );
  writeFileSync(copy, patch(readFileSync(join(build, source), 'utf8')));
  const compile = commandOf(object)
    .replace(`-o ${object} ${source}`, `-o "${copysObject}" "${copy}"`)
    .replace(/-MMD -MF \S+/, '');
  // The linker takes the first of two definitions, which is the copy's.
  const link = commandOf(library).replace(`-o ${library}`, `-o "${output}" "${copysObject}"`);
  execSync(`${compile} -O0 -w && ${link} -Wl,-z,muldefs`, { cwd: build, stdio: 'pipe' });
  return output;
}

/** Returns how the model test found the bug, which `patch` plants in the text of `file`. */
export function huntInLibgc({ file, mode = 'fork', features }, patch) {
  const run = { mode, features, markers: 1, steps: 6000 };
  const folder = compileInto('planted');
  passModel({ ...run, seed: 1 });
  const ours = buildWith(file, patch, folder);
  for (let seed = 1; seed <= MOST_SEEDS; seed++) {
    const { finding, story } = runModel({ ...run, seed, ours });
    if (finding === undefined) continue;
    if (!FINDING.test(finding)) throw new Error(`The run failed in another way. ${story}`);
    return `found in run ${seed}: ${finding}`;
  }
  throw new Error(`It survived ${MOST_SEEDS} runs.`);
}

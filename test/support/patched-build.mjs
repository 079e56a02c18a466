// Builds a library of the test build again, with one file changed, for `npm run test:planted`.
import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';

const build = join(root, 'build');

/** gyp's makefiles keep the command that made each file, on the first line of its dependencies. */
function commandOf(target) {
  const record = readFileSync(join(build, 'Release/.deps', `${target}.d`), 'utf8');
  return /^cmd_\S+ := (.*)/.exec(record)[1];
}

/**
 * `file` and `unit` are paths in native/: the file that `patch` changes, and the one to compile,
 * which gyp builds for `target`. Every other object file of `library` is the test build's own.
 */
export function buildPatched({ file, unit = file, target, library, output }, patch) {
  const folder = dirname(output);
  const copy = join(folder, file);
  mkdirSync(dirname(copy), { recursive: true });
  writeFileSync(copy, patch(readFileSync(join(root, 'native', file), 'utf8')));
  const source = `../native/${unit}`;
  const object = `Release/obj.target/${target}/native/${unit.replace(/cc$/, 'o')}`;
  const patched = join(folder, 'bug.o');
  const compile = commandOf(object)
    .replace(
      `-o ${object} ${source}`,
      `-o "${patched}" "${unit === file ? copy : source}" -I"${folder}"`,
    )
    .replace(/-MMD -MF \S+/, '');
  // The linker takes the first of two definitions, which is the copy's.
  const linked = `Release/obj.target/${library}`;
  const link = commandOf(linked).replace(`-o ${linked}`, `-o "${output}" "${patched}"`);
  execSync(`${compile} -O0 -w && ${link} -Wl,-z,muldefs`, { cwd: build, stdio: 'pipe' });
  return output;
}

// Once `forkmark run` has become the program, it can no longer say that the library went unused. So
// it looks at the program's file first, and leaves a watcher behind if that settles nothing.
import { spawnSync } from 'node:child_process';
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';
import { describe } from '../../base/describe.js';
import { ForkmarkError, orElse } from '../../base/errors.js';
import { nativeProgram } from '../../native/program.js';

/** The C library defines the calls below, which says nothing about their use. */
const C_LIBRARY = /^(libc|libdl|libpthread|ld)[.-]/;
const LOADS_OTHER_CODE = ['execl', 'execv', 'posix_spawn', 'popen', 'system', 'dlopen'];
/** Both collectors read the first variable, and only forkmark's reads the second. */
const IN_EITHER_COLLECTOR = 'GC_INITIAL_HEAP_SIZE';
const IN_OUR_COLLECTOR = 'FORKMARK_COLLECTOR';

/** The file that exec will run for this name, if there is one. */
export function findProgram(name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter);
  const isRunnable = (path: string) => {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  };
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => orElse(false, () => isRunnable(path)));
}

/** Says why a program that does not link libgc.so.1 can never use it, or null if it may. */
function whyNeverAClient(path: string, libraries: readonly string[]): string | null {
  const bytes = readFileSync(path);
  if (bytes.toString('latin1', 0, 4) !== '\x7fELF' || bytes.includes(IN_OUR_COLLECTOR)) return null;
  if (bytes.includes(IN_EITHER_COLLECTOR)) return 'it has the Boehm collector linked statically';
  if (libraries.length === 0) return 'it is linked statically';
  const mayLoadCode = (file: Buffer) => LOADS_OTHER_CODE.some((call) => file.includes(call));
  const others = libraries.filter((library) => !C_LIBRARY.test(basename(library)));
  if (mayLoadCode(bytes) || others.some((library) => mayLoadCode(readFileSync(library))))
    return null;
  return 'it does not use the Boehm collector';
}

/** True if the program is sure to load a preloaded libgc.so.1. Throws if it is sure not to. */
export function isSureClient(name: string, path: string): boolean {
  const env = { ...process.env, LD_PRELOAD: undefined };
  const { stdout, error } = spawnSync('ldd', [path], { env, encoding: 'utf8' });
  if (error) return false;
  if (/^\s*libgc\.so\.1 =>/m.test(stdout)) return !nativeProgram().gainsPrivilege(path);
  const libraries = [...stdout.matchAll(/ => (\/.*) \(0x/g)].map(([, library]) => library);
  // A file that cannot be read may still be run.
  const reason = orElse(null, () => whyNeverAClient(path, libraries));
  if (reason === null) return false;
  throw new ForkmarkError(
    'ERR_LIBRARY_NOT_LOADED',
    `${describe(name)} never loads libgc.so.1: ${reason}. ` +
      'If it only starts a program that does, put `env` before it.',
  );
}

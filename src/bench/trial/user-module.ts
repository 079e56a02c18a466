import { createRequire, register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { InvalidArgumentError, messageOf } from '../../base/errors.js';

export const isFile = (source: string): boolean => /[./\\]/.test(source);
export const isModule = (path: string): boolean => /\.[cm]?[jt]s$/i.test(path);

const isTypeScript = (path: string): boolean => /\.[cm]?ts$/i.test(path);

const STRIP_TYPES = '--experimental-strip-types';
const LOADER = /^(--import|--require|-r|--(experimental-)?loader)$/;
const TYPES_SWITCH = /^--(no-)?(experimental-)?(strip|transform)-types$/;

/** Gives the flags with which a fresh process loads these files, TypeScript too, as this one would. */
export function loaderFlagsFor(paths: readonly string[]): string[] {
  if (!paths.some(isTypeScript)) return [];
  const own = process.execArgv.filter(
    (word, i, all) =>
      LOADER.test(word.split('=')[0]) || LOADER.test(all[i - 1] ?? '') || TYPES_SWITCH.test(word),
  );
  if (!process.allowedNodeEnvironmentFlags.has(STRIP_TYPES)) return own;
  return [STRIP_TYPES, '--disable-warning=ExperimentalWarning', ...own];
}

const WITH_A_LOADER =
  'compile it to JavaScript first, or install tsx and set NODE_OPTIONS="--import tsx"';

const AS_A_MODULE = 'Node takes it for CommonJS: end its name in .mjs or .mts';

/** What to do where Node's own message does not say, by a pattern of that message. */
const CURES: readonly (readonly [RegExp, string])[] = [
  [
    /^Unknown file extension "\.[cm]?ts"/i,
    `Node ${process.versions.node} does not load TypeScript. Use Node 22.6 or later, ${WITH_A_LOADER}.`,
  ],
  [/strip-only mode|^Stripping types/, `Node cannot strip this TypeScript: ${WITH_A_LOADER}.`],
  [/^Cannot use import statement|^Unexpected token 'export'/, `${AS_A_MODULE}.`],
  [/^Cannot find module 'forkmark'/, `${AS_A_MODULE}, or install forkmark beside it.`],
];

function withCure(thrown: unknown): unknown {
  const message = messageOf(thrown);
  const cure = CURES.find(([pattern]) => pattern.test(message))?.[1];
  if (cure === undefined) return thrown;
  return new InvalidArgumentError(`${message.trim().split('\n')[0]}. ${cure}`, { cause: thrown });
}

/** The hook costs a thread, so it is installed only where the module could not load without it. */
function offerSelfTo(path: string): void {
  try {
    createRequire(path).resolve('forkmark');
  } catch {
    register('./resolve-self.js', pathToFileURL(__filename));
  }
}

/** A user's default export or, failing that, the named exports if `key` is among them. */
export async function importUserModule(path: string, key: string): Promise<unknown> {
  offerSelfTo(path);
  const module = await import(pathToFileURL(path).href).catch((thrown) => {
    throw withCure(thrown);
  });
  // CommonJS that was compiled from a module nests its default export once more.
  return module.default?.default ?? module.default ?? (module[key] && { ...module });
}

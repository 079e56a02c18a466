import { createRequire, register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { InvalidArgumentError } from '../base/errors.js';

export const isFile = (source: string): boolean => /[./\\]/.test(source);
export const isModule = (path: string): boolean => /\.[cm]?[jt]s$/i.test(path);

const isTypeScript = (path: string): boolean => /\.[cm]?ts$/i.test(path);

const STRIP_TYPES = '--experimental-strip-types';
const LOADER = /^(--import|--require|-r|--(experimental-)?loader)$/;
const TYPES_SWITCH = /^--(no-)?(experimental-)?(strip|transform)-types$/;

/** What a fresh process needs to load these files as this one would, and as far as Node can. */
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

/** Node's own message does not say what to do. */
function explainTypeScript(thrown: unknown): unknown {
  const { code = '', message = '' } = Object(thrown) as { code?: string; message?: string };
  const explained = (text: string) => new InvalidArgumentError(text, { cause: thrown });
  if (code === 'ERR_UNKNOWN_FILE_EXTENSION' && /\.[cm]?ts"/i.test(message)) {
    return explained(
      `Node ${process.versions.node} does not load TypeScript. Use Node 22.6 or later, ${WITH_A_LOADER}.`,
    );
  }
  return /^ERR_UNSUPPORTED_(TYPESCRIPT|NODE_MODULES_TYPE)/.test(code)
    ? explained(`${message}. Node only strips types: ${WITH_A_LOADER}.`)
    : thrown;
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
    throw explainTypeScript(thrown);
  });
  // CommonJS that was compiled from a module nests its default export once more.
  return module.default?.default ?? module.default ?? (module[key] && { ...module });
}

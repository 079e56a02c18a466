import { createRequire, register } from 'node:module';
import { pathToFileURL } from 'node:url';

export const isFile = (source: string): boolean => /[./\\]/.test(source);
export const isModule = (path: string): boolean => /\.[cm]?[jt]s$/i.test(path);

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
  const module = await import(pathToFileURL(path).href);
  // CommonJS that was compiled from a module nests its default export once more.
  return module.default?.default ?? module.default ?? (module[key] && { ...module });
}

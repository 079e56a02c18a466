// Loads the preloads, and keeps their modules for the runners that have a module system of their own.
import { createRequire, Module } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { types } from 'node:util';
import { internal } from '../../../snapshot/run/internals.js';
import type { Preload, Recipe } from '../protocol.js';

export interface WarmModule {
  readonly exports: unknown;
  readonly isNamespace: boolean;
}

/** By path: the preloads, and every module that they have loaded. */
export const warmModules = new Map<string, WarmModule>();

const NEEDS_IMPORT = ['ERR_REQUIRE_ESM', 'ERR_REQUIRE_ASYNC_MODULE'];

/** nyc counts only what is loaded after it, and each worker loads it for itself. */
export const isLate = ({ isPackage }: Preload): boolean =>
  !isPackage && 'NYC_CONFIG' in process.env;

export const earlyPreloads = ({ preloads }: Recipe) => preloads.filter((one) => !isLate(one));
export const latePreloads = ({ preloads }: Recipe) => preloads.filter(isLate);

/** `import()`, as a module in `folder` would call it. */
export function importFrom(folder: string, specifier: string): Promise<unknown> {
  const importer = new Module('importer');
  const source = 'module.exports = (specifier) => import(specifier);';
  Reflect.get(importer, '_compile').call(importer, source, join(folder, '[importer].cjs'));
  return importer.exports(specifier);
}

async function loadFile(path: string): Promise<unknown> {
  try {
    if (!/\.m[jt]s$/.test(path)) return createRequire(path)(path);
  } catch (thrown) {
    if (!NEEDS_IMPORT.includes((thrown as NodeJS.ErrnoException)?.code ?? '')) throw thrown;
  }
  return import(pathToFileURL(path).href);
}

export async function loadPreload({ name, path, isPackage }: Preload, recipe: Recipe) {
  // Otherwise esbuild, under tsx, would keep a Worker for its synchronous calls.
  if (name.startsWith('tsx/')) process.env.ESBUILD_WORKER_THREADS = '0';
  const loaded = path === undefined ? undefined : await loadFile(path);
  // A package may have one entry for `require` and another for `import`.
  if (isPackage)
    await importFrom(recipe.folder, name).catch((thrown) => path ?? Promise.reject(thrown));
  // CommonJS cannot await its fixture, and work that is in flight would never end in a clone.
  else await Promise.allSettled(Object.values(loaded ?? {}).filter(types.isPromise));
}

/** The debugger could list them too, but enabling it throws away all compiled WebAssembly. */
function importedUrls(): string[] {
  type Loader = { readonly loadCache: ReadonlyMap<string, unknown> };
  const loaders = internal<{ getOrInitializeCascadedLoader(): Loader }>(
    'internal/modules/esm/loader',
  );
  const { loadCache } = loaders.getOrInitializeCascadedLoader();
  return [...loadCache.keys()].filter((url) => url.startsWith('file:'));
}

/** The function returned adds to `warmModules` what has been loaded in the meantime. */
export function recordModules({ runner, preloads }: Recipe): () => Promise<void> {
  // vitest leaves packages to Node, whose instances are the warm ones.
  const isNeeded = preloads.some(
    (one) => runner === 'jest' || (runner === 'vitest' && !one.isPackage),
  );
  if (!isNeeded) return async () => {};
  const old = new Set([...Object.keys(require.cache), ...importedUrls()]);
  return async () => {
    const add = (path: string, value: unknown) =>
      warmModules.set(path, { exports: value, isNamespace: types.isModuleNamespaceObject(value) });
    for (const [path, module] of Object.entries(require.cache)) {
      if (!old.has(path)) add(path, module?.exports);
    }
    for (const url of importedUrls()) {
      if (old.has(url) || fileURLToPath(url) in require.cache) continue;
      // The preload may have caught this module's error.
      const namespace = await import(url).catch(() => undefined);
      if (namespace) add(fileURLToPath(url), namespace);
    }
  };
}

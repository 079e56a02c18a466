// Loads the preloads, and keeps their modules for the runners that have a module system of their own.
import { createRequire, Module } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { types } from 'node:util';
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

/** Only the inspector can list ES modules. */
function moduleUrls(): string[] {
  const session = new (require('node:inspector') as typeof import('node:inspector')).Session();
  const urls: string[] = [];
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => {
    if (params.isModule && params.url.startsWith('file:')) urls.push(params.url);
  });
  session.post('Debugger.enable');
  session.disconnect();
  return urls;
}

/** The function returned adds to `warmModules` what has been loaded in the meantime. */
export function recordModules({ runner, preloads }: Recipe): () => Promise<void> {
  // vitest leaves packages to Node, whose instances are the warm ones.
  const isNeeded = preloads.some(
    (one) => runner === 'jest' || (runner === 'vitest' && !one.isPackage),
  );
  if (!isNeeded) return async () => {};
  const old = new Set([...Object.keys(require.cache), ...moduleUrls()]);
  return async () => {
    for (const [path, module] of Object.entries(require.cache)) {
      if (!old.has(path)) warmModules.set(path, { exports: module?.exports, isNamespace: false });
    }
    for (const url of moduleUrls().filter((one) => !old.has(one))) {
      // The preload may have caught this module's error.
      const namespace = await import(url).catch(() => undefined);
      if (namespace) warmModules.set(fileURLToPath(url), { exports: namespace, isNamespace: true });
    }
  };
}

// Loads the wrapped version of a source file in place of the original. This file is also the
// module hooks that `register` runs on a thread of their own.
import Module, { type LoadFnOutput, type LoadHook } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Wrapping } from '../protocol.js';

type Compile = (this: unknown, source: string, path: string, ...rest: unknown[]) => unknown;
type SyncLoad = (url: string, context: object) => LoadFnOutput;

let files: Wrapping['files'] = new Map();

function substitute(path: string, source: string): string {
  const file = files.get(path);
  return file?.before === source.replace(/^\uFEFF/, '') ? file.after : source;
}

function substituteModule(url: string, loaded: LoadFnOutput): LoadFnOutput {
  const { format, source } = loaded;
  if (format !== 'module' || !url.startsWith('file:') || source == null) return loaded;
  const text = typeof source === 'string' ? source : new TextDecoder().decode(source as Uint8Array);
  return { ...loaded, source: substitute(fileURLToPath(url), text) };
}

export function initialize(given: Wrapping['files']): void {
  files = given;
}

export const load: LoadHook = async (url, context, next) =>
  substituteModule(url, await next(url, context));

export function substituteSources(wrapping: Wrapping): void {
  initialize(wrapping.files);
  const prototype = Module.prototype as unknown as { _compile: Compile };
  const compile = prototype._compile;
  prototype._compile = function (source, path, ...rest) {
    return compile.call(this, substitute(path, source), path, ...rest);
  };
  if (!wrapping.hasModules) return;
  // Since Node 22.15, and without a thread.
  const { registerHooks } = Module as { registerHooks?: (hooks: object) => void };
  if (registerHooks === undefined) {
    Module.register(pathToFileURL(__filename), { data: files });
    return;
  }
  registerHooks({
    load: (url: string, context: object, next: SyncLoad) =>
      substituteModule(url, next(url, context)),
  });
}

// Loads the wrapped version of a source file in place of the original. This file is also the
// module hooks that `register` runs on a thread of their own.
import Module, { type LoadFnOutput, type LoadHook } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { before } from '../../../base/intercept.js';
import type { Wrapping } from '../protocol.js';

type SyncLoad = (url: string, context: object) => LoadFnOutput;

let files: Wrapping['files'] = new Map();

/** A file is replaced only if it is loaded with the text that was wrapped. */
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
  before(Module.prototype, ['_compile'], (_module, args) => {
    args[0] = substitute(args[1] as string, args[0] as string);
  });
  if (!wrapping.hasModules) return;
  // Since Node 22.15, and without a thread.
  const { registerHooks } = Module as { registerHooks?: (hooks: object) => void };
  const loadNow = (url: string, context: object, next: SyncLoad) =>
    substituteModule(url, next(url, context));
  if (registerHooks) registerHooks({ load: loadNow });
  else Module.register(pathToFileURL(__filename), { data: files });
}

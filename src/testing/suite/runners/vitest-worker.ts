// A worker of vitest's asks for the code of each module. For a warm one, the answer is replaced by
// code that exports the warm instance. Finding a module and mocking it stay vitest's.
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { before } from '../../../base/intercept.js';
import { type WarmModule, warmModules } from '../worker/preload.js';
import { isRequest } from './vitest-messages.js';

const KEY = 'forkmark.exportWarmModule';

export async function warmUp(entry: string): Promise<void> {
  await import(pathToFileURL(entry).href);
}

function exportWarmModule(path: string, target: object): void {
  const { exports, isNamespace } = warmModules.get(path) as WarmModule;
  const source = Object(exports);
  const define = (name: string, get: () => unknown) =>
    Object.defineProperty(target, name, { get, enumerable: true, configurable: true });
  if (!isNamespace && !source.__esModule) define('default', () => exports);
  for (const name of Object.keys(source)) define(name, () => source[name]);
}

export function beforeScript(): void {
  if (warmModules.size === 0) return;
  Object.defineProperty(globalThis, Symbol.for(KEY), { value: exportWarmModule });
  let measuresCoverage = false;
  before(process, ['emit'], (_, [event, message]) => {
    if (event !== 'message') return;
    if (isRequest(message, 'start')) measuresCoverage = message.context.config.coverage.enabled;
    const { file, id, url, invalidate } = Object(Object(message).r);
    // An id with a query, such as `?raw`, asks for something other than the module.
    const isPlain = typeof file === 'string' && id === file;
    if (measuresCoverage || !isPlain || !warmModules.has(resolve(file))) return;
    const path = JSON.stringify(resolve(file));
    const code = `globalThis[Symbol.for('${KEY}')](${path}, __vite_ssr_exports__);`;
    Object.assign(message as object, { r: { code, file, id, url, invalidate } });
  });
}

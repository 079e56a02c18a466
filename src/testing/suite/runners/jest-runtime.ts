// jest's `runtime`, when there are preloads. In place of a warm module's code, the sandbox is given
// code that exports the warm instance. Finding a module and mocking it stay jest's.
import { createRequire } from 'node:module';
import { replaceMethod } from '../../../base/intercept.js';
import { type WarmModule, warmModules } from '../worker/preload.js';
import type { ProjectConfig } from './jest-worker.js';

const KEY = 'forkmark.warmModule';

interface TransformOptions {
  readonly isInternalModule?: boolean;
  readonly supportsStaticESM?: boolean;
}

/** Code that Babel has made of an `import` looks for `__esModule`. */
function requirable({ exports, isNamespace }: WarmModule): unknown {
  if (!isNamespace) return exports;
  const view = Object.defineProperty({}, '__esModule', { value: true });
  for (const name of Object.keys(exports as object).filter((key) => key !== '__esModule')) {
    const get = () => Reflect.get(exports as object, name);
    Object.defineProperty(view, name, { get, enumerable: true, configurable: true });
  }
  return view;
}

function codeFor(path: string, module: WarmModule, asEsm: boolean): string {
  const warm = `globalThis[Symbol.for('${KEY}')](${JSON.stringify(path)})`;
  const names = Object.keys(Object(module.exports)).map((name) => JSON.stringify(name));
  // jest finds the named exports of CommonJS by reading its code.
  const lines = asEsm
    ? names.map((name, at) => `const _${at} = warm[${name}]; export { _${at} as ${name} };`)
    : ['module.exports = warm;', ...names.map((name) => `if (false) exports[${name}] = 0;`)];
  return [`const warm = ${warm};`, ...lines].join('\n');
}

function shareWarmModules(sandbox: object, transformer: object): void {
  const value = (path: string) => requirable(warmModules.get(path) as WarmModule);
  Object.defineProperty(sandbox, Symbol.for(KEY), { value });
  for (const method of ['transform', 'transformAsync']) {
    replaceMethod(transformer, method, (transform) => (...args) => {
      const [path, options] = args as [string, TransformOptions | undefined];
      const module = options?.isInternalModule ? undefined : warmModules.get(path);
      if (module === undefined) return transform.apply(transformer, args);
      const code = codeFor(path, module, options?.supportsStaticESM === true);
      return { code, originalCode: code, sourceMapPath: null };
    });
  }
}

/** jest calls it with `new`, and so gets the object that it returns. */
export default function Runtime(
  config: ProjectConfig,
  ...rest: [{ global: object }, unknown, object]
) {
  const [environment, , transformer] = rest;
  shareWarmModules(environment.global, transformer);
  const base = createRequire(config.testRunner)(config.runtimeUnderForkmark ?? 'jest-runtime');
  return Reflect.construct(base.default ?? base, [config, ...rest]);
}

// A module hook for a workload that imports 'forkmark' from a folder where it is not installed.
import type { ResolveHook } from 'node:module';
import { pathToFileURL } from 'node:url';

export const resolve: ResolveHook = (specifier, context, next) =>
  /^forkmark(\/|$)/.test(specifier)
    ? next(specifier, { ...context, parentURL: pathToFileURL(__filename).href })
    : next(specifier, context);

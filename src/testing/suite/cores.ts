import { syncBuiltinESMExports } from 'node:module';
import { replaceMethod } from '../../base/intercept.js';

/**
 * jest and vitest leave one core without a worker, unless they are told a number. A flag would
 * override a number in the user's configuration, so their own process is shown one core more.
 */
export function useAllCores(): void {
  replaceMethod(require('node:os'), 'availableParallelism', (count) => () => Number(count()) + 1);
  syncBuiltinESMExports();
}

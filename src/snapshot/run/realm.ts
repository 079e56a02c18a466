// jest loads this package in a context of its own, where `process` and `console` are stand-ins.
import { runInThisContext } from 'node:vm';

export const realGlobal = (): typeof globalThis => runInThisContext('globalThis');
export const realProcess = (): NodeJS.Process => runInThisContext('process');

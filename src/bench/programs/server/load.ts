import { ForkmarkError } from '../../../base/errors.js';
import type { UnderLoad } from '../../results/result.js';

/** Fails one trial of a server, where another error would end the whole comparison. */
export class ServerFailure extends ForkmarkError {}

export interface LoadReport extends Omit<UnderLoad, 'cycles' | 'fallbacks'> {
  /** The longest that the client itself was late, where that is known. */
  readonly noiseFloorMs: number | null;
  /** True if the client took a whole core, so that the server might have done more. */
  readonly clientWasBusy: boolean;
}

/** Puts a server under load. `folder` is for temporary files. It stops when `signal` aborts. */
export type Load = (folder: string, signal: AbortSignal) => Promise<LoadReport>;

import { describeMachine } from './machine.js';
import { FORMAT, type Results, type Shard } from './result.js';

/** The part of a result file that is known before its first trial. */
export type Heading = Omit<Results, 'complete' | 'warnings' | 'failures' | 'trials'>;

export const headingFor = (command: string, shard: Shard | null = null): Heading => ({
  format: FORMAT,
  machine: describeMachine(),
  command,
  startedAt: new Date().toISOString(),
  shards: shard ? [shard] : [],
  parameterUnits: {},
});

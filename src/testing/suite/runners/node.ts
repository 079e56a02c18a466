// `node --test` starts a process for each file by itself.
import { refuse, refuseTestIsolation, refuseWatching, sayUnsharedUnderNyc } from '../notices.js';
import type { Settings } from '../protocol.js';
import { interceptWorkers } from '../spawn.js';

export function takeOver(settings: Settings): void {
  if (settings.isolate === 'test') refuseTestIsolation('node --test');
  if (process.execArgv.includes('--watch')) refuseWatching();
  if (/test-isolation[= ]none/.test(process.execArgv.join(' '))) {
    refuse('Without its isolation, node --test runs all files in one process. Remove that flag.');
  }
  sayUnsharedUnderNyc(settings);
  const recipe = { ...settings, runner: 'node', entry: undefined } as const;
  interceptWorkers((args, envPairs) =>
    envPairs.includes('NODE_TEST_CONTEXT=child-v8')
      ? { recipe, scriptAt: args.length - 1 }
      : undefined,
  );
}

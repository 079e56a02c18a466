// A worker of jest's is slow for its first file, so the warm process runs an empty one.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { orElse } from '../../../base/errors.js';

export interface ProjectConfig {
  readonly transform: readonly [pattern: string, path: string, options: object][];
  readonly testEnvironment: string;
  readonly testRunner: string;
  readonly runtime?: string;
  /** The user's own `runtime`, where jest-runtime.ts has taken its place. */
  readonly runtimeUnderForkmark?: string;
}

/** What jest-runner sends to a worker. */
export interface FileCall {
  readonly config: ProjectConfig;
  readonly globalConfig: { readonly collectCoverage: boolean };
  readonly path: string;
}

export interface JestSample {
  readonly call: FileCall;
  readonly setupArgs: unknown[];
}

/** Others may start threads or connections, or be the user's own code. */
const PLAIN_TRANSFORMER = /[\\/](babel-jest|ts-jest)[\\/]/;
const PLAIN_ENVIRONMENT = /[\\/]jest-environment-(node|jsdom)[\\/]/;

export async function warmUp(entry: string, sample: unknown): Promise<void> {
  const { call, setupArgs } = sample as JestSample;
  const { config, globalConfig, path } = call;
  const requireIn = createRequire(entry);
  if (config.transform.every(([, transformer]) => PLAIN_TRANSFORMER.test(transformer))) {
    // jest keeps the transformers by their configuration, so the clones find these.
    const transformer = await requireIn('@jest/transform').createScriptTransformer(config);
    // The file's own worker will report its error.
    orElse(undefined, () => transformer.transform(path, { instrument: false }));
  }
  const worker = requireIn(entry);
  await worker.setup(...setupArgs);
  const isPlain = PLAIN_ENVIRONMENT.test(config.testEnvironment);
  await worker
    .worker({
      ...call,
      path: join(__dirname, 'jest-empty.js'),
      globalConfig: { ...globalConfig, collectCoverage: false, updateSnapshot: 'none' },
      config: {
        ...config,
        testEnvironment: isPlain
          ? config.testEnvironment
          : requireIn.resolve('jest-environment-node'),
        transform: [],
        setupFiles: [],
        setupFilesAfterEnv: [],
        snapshotSerializers: [],
        snapshotResolver: undefined,
        runtime: undefined,
        detectLeaks: false,
      },
    })
    .catch(() => {}); // A configuration that needs its transforms only leaves the clones less warm.
}

// The launcher and the program's threads meet in a folder, since files outlive their writer. It
// holds the settings, the reports, and an empty file for each thread that still owes a report.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { threadId } from 'node:worker_threads';

/** Holds a folder for each preload, because one launched program may launch another. */
const VARIABLE = 'FORKMARK_LAUNCH';

const launchesIn = (env: NodeJS.ProcessEnv): Record<string, { folder: string } | undefined> =>
  JSON.parse(env[VARIABLE] ?? '{}');
const requireOption = (preload: string) => `--require "${preload.replace(/["\\]/g, '\\$&')}"`;

export function folderFor(preload: string, env: NodeJS.ProcessEnv): string | undefined {
  const isPreloaded = env.NODE_OPTIONS?.includes(requireOption(preload));
  return isPreloaded ? launchesIn(env)[preload]?.folder : undefined;
}

export const withPreload = (env: NodeJS.ProcessEnv, preload: string, folder: string) => ({
  ...env,
  NODE_OPTIONS: `${requireOption(preload)} ${env.NODE_OPTIONS ?? ''}`.trimEnd(),
  [VARIABLE]: JSON.stringify({ ...launchesIn(env), [preload]: { folder } }),
});

export const load = (folder: string, name: string) => deserialize(readFileSync(join(folder, name)));

export function store(folder: string, name: string, value: unknown): void {
  const path = join(folder, name);
  writeFileSync(`${path}.draft`, serialize(value));
  renameSync(`${path}.draft`, path);
}

/** Reports sort in the order in which they were written. */
export const reportName = (): string =>
  `${String(process.hrtime.bigint()).padStart(20, '0')}-${crypto.randomUUID()}.report`;

export const readReports = <Report>(folder: string): Report[] =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.report'))
    .sort()
    .map((name) => load(folder, name));

/** `threadId` is Node's number for the thread: 0 is the main one. */
export type ThreadId = Readonly<{ pid: number; threadId: number }>;

/** Returns the function that says that this thread owes nothing more. */
export function enrol(folder: string): () => void {
  const path = join(folder, `${process.pid}-${threadId}.running`);
  writeFileSync(path, '');
  return () => rmSync(path, { force: true });
}

export const enrolledThreads = (folder: string): ThreadId[] =>
  readdirSync(folder).flatMap((name) => {
    const match = /^(\d+)-(\d+)\.running$/.exec(name);
    return match ? [{ pid: Number(match[1]), threadId: Number(match[2]) }] : [];
  });

/** For calls on processes and files that may be gone, where that is no fault. */
export function orElse<Value>(fallback: Value, call: () => Value): Value {
  try {
    return call();
  } catch {
    return fallback;
  }
}

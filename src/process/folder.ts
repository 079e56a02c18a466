// The launcher and the program's threads meet in a folder, since files outlive their writer. It
// holds the settings and the reports. A report is written as a draft and then renamed, and a thread
// makes the draft of its last one when it starts, so a draft that is left tells of a lost thread.
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { threadId } from 'node:worker_threads';
import { fileError, orElse } from '../base/errors.js';

/** `threadId` is Node's number for the thread: 0 is the main one. */
export type ThreadId = Readonly<{ pid: number; threadId: number }>;

/** Holds a folder for each preload, because one launched program may launch another. */
const VARIABLE = 'FORKMARK_LAUNCH';

const launchesIn = (env: NodeJS.ProcessEnv) => JSON.parse(env[VARIABLE] ?? '{}');
const requireOption = (preload: string) => `--require "${preload.replace(/["\\]/g, '\\$&')}"`;
const load = (folder: string, name: string) => deserialize(readFileSync(join(folder, name)));

export const folderFor = (preload: string, env: NodeJS.ProcessEnv): string | undefined =>
  env.NODE_OPTIONS?.includes(requireOption(preload)) ? launchesIn(env)[preload]?.folder : undefined;

export const withPreload = (env: NodeJS.ProcessEnv, preload: string, folder: string) => ({
  ...env,
  NODE_OPTIONS: `${requireOption(preload)} ${env.NODE_OPTIONS ?? ''}`.trimEnd(),
  [VARIABLE]: JSON.stringify({ ...launchesIn(env), [preload]: { folder } }),
});

export function withoutPreload(env: NodeJS.ProcessEnv, preload: string): NodeJS.ProcessEnv {
  const { NODE_OPTIONS = '', ...rest } = env;
  const others = NODE_OPTIONS.replace(requireOption(preload), '').trim();
  return others === '' ? rest : { ...rest, NODE_OPTIONS: others };
}

export function storeSettings(folder: string, settings: object): void {
  try {
    writeFileSync(join(folder, 'settings'), serialize(settings));
  } catch (cause) {
    throw fileError(`write in ${folder}`, cause);
  }
}

export const loadSettings = (folder: string) => orElse(null, () => load(folder, 'settings'));

/** Returns the function that files the report. Neither fails if the launcher has gone or the disk is full. */
export function beginReport(folder: string, which: 'next' | 'last'): (report: unknown) => void {
  const draft = join(folder, `${process.pid}-${threadId}.${which}`);
  if (which === 'last') orElse(undefined, () => writeFileSync(draft, ''));
  return (report) =>
    orElse(undefined, () => {
      writeFileSync(draft, serialize(report));
      const order = String(process.hrtime.bigint()).padStart(20, '0');
      renameSync(draft, join(folder, `${order}-${crypto.randomUUID()}.report`));
    });
}

/** In the order in which they were written. */
export const readReports = <Report>(folder: string): Report[] =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.report'))
    .sort()
    .map((name) => load(folder, name));

/** Those that were killed outright, stayed blocked or are still running. */
export const unfinishedThreads = (folder: string): ThreadId[] =>
  readdirSync(folder).flatMap((name) => {
    const match = /^(\d+)-(\d+)\.last$/.exec(name);
    return match ? [{ pid: Number(match[1]), threadId: Number(match[2]) }] : [];
  });

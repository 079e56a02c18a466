// Chooses the functions of an unmodified program that become candidates.
import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Function as FunctionNode } from 'acorn';
import { groupBy } from '../../report/summary.js';
import { type Call, frameKey, labelOf } from '../cpu/call-tree.js';
import { hottestFunctions } from '../cpu/hottest.js';
import type { CpuProfile } from '../cpu/profile.js';
import type { Wrapping } from './protocol.js';
import { SourceFile } from './wrap-source.js';

export interface HotFunction {
  readonly key: string;
  readonly name: string;
  readonly totalUs: number;
  readonly path: string;
  readonly source: SourceFile;
  readonly node: FunctionNode;
}

const OWN_CODE = join(__dirname, '..', '..') + sep;
/** Of the profile's time. A function with less cannot gain more than the noise. */
const LEAST_SHARE = 0.01;
/** Timing a call takes about 0.4 µs, which would pass for the function's own time. */
export const SHORTEST_CALL_US = 5;

function pathOf(url: string): string | null {
  const path = url.startsWith('file:') ? fileURLToPath(url) : url;
  return isAbsolute(path) && !path.startsWith(OWN_CODE) ? path : null;
}

function readSource(path: string): SourceFile {
  try {
    return new SourceFile(readFileSync(path, 'utf8').replace(/^\uFEFF/, ''));
  } catch {
    // Deleted since, or never a file: it has no functions to wrap.
    return new SourceFile('');
  }
}

/** The program's own synchronous functions that a fair share of the time passes through. */
export function wrappableFunctions(profile: CpuProfile): HotFunction[] {
  const sources = new Map<string, SourceFile>();
  const names = new Set<string>();
  return hottestFunctions(profile).flatMap((frame) => {
    const path = pathOf(frame.url);
    if (path === null || frame.totalUs < LEAST_SHARE * profile.tree.root.totalUs) return [];
    const source = sources.get(path) ?? readSource(path);
    sources.set(path, source);
    const node = source.wrappableAt(frame);
    if (node === undefined || source.wrap(new Map([[node, 0]])) === null) return [];
    let name = labelOf(frame);
    for (let n = 2; names.has(name); n++) name = `${labelOf(frame)} #${n}`;
    names.add(name);
    return [{ key: frameKey(frame), name, totalUs: frame.totalUs, path, source, node }];
  });
}

export function wrappingFor(functions: readonly HotFunction[]): Wrapping {
  const files = groupBy(functions, ({ path }) => path).map((own) => {
    const { path, source } = own[0];
    const after = source.wrap(new Map(own.map((each) => [each.node, functions.indexOf(each)])));
    return [path, { before: source.text, after: after ?? source.text }] as const;
  });
  return {
    names: functions.map(({ name }) => name),
    hasModules: functions.some(({ source }) => source.mayBeModule),
    files: Object.fromEntries(files),
  };
}

/** Charges each sample to the innermost of `eligible` on its stack, and returns the hottest. */
export function hottestOf(profile: CpuProfile, eligible: readonly HotFunction[]): HotFunction[] {
  const timesUs = new Map(eligible.map(({ key }) => [key, 0]));
  const owners = new Map<Call | undefined, string | undefined>();
  for (const call of profile.tree.root.descendants()) {
    const key = frameKey(call.frame);
    const owner = timesUs.has(key) ? key : owners.get(call.parent);
    owners.set(call, owner);
    if (owner !== undefined) timesUs.set(owner, (timesUs.get(owner) ?? 0) + call.selfUs);
  }
  const timeOf = ({ key }: HotFunction) => timesUs.get(key) ?? 0;
  return eligible
    .filter((each) => timeOf(each) >= LEAST_SHARE * profile.tree.root.totalUs)
    .sort((a, b) => timeOf(b) - timeOf(a));
}

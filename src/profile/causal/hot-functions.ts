// Chooses the functions of an unmodified program that become candidates.
import { readFileSync } from 'node:fs';
import { isAbsolute, join, sep } from 'node:path';
import { cached } from '../../base/cached.js';
import { orElse } from '../../base/errors.js';
import { groupBy } from '../../base/group-by.js';
import { sum } from '../../bench/statistics/statistics.js';
import { listed } from '../../formats/numbers.js';
import { say } from '../../process/launch.js';
import type { CallTree, Routine } from '../cpu/call-tree.js';
import { recordCpuProfile } from '../cpu/record.js';
import type { Wrapping } from './protocol.js';
import type { RunSeries } from './run-series.js';
import { SourceFile } from './wrap-source.js';

type HotFunction = ReturnType<typeof ownFunctions>[number];

const OWN_CODE = join(__dirname, '..', '..') + sep;
/** Of the profile's time. A function with less cannot gain more than the noise. */
const LEAST_SHARE = 0.01;
/** Code that cannot be timed gets a warning from this share. Every program has some. */
const NOTABLE_SHARE = 0.1;
/** Timing a call takes about 0.4 µs, which would pass for the function's own time. */
const SHORTEST_CALL_US = 5;

/** The program's functions that a fair share of the time passes through. */
function ownFunctions(tree: CallTree) {
  const read = (path: string) =>
    orElse('', () => readFileSync(path, 'utf8').replace(/^\uFEFF/, ''));
  const sourceOf = cached((path: string) => new SourceFile(read(path)));
  const names = new Set<string>();
  return tree.hottest().flatMap((routine) => {
    const { path, label, totalUs } = routine;
    if (!isAbsolute(path) || path.startsWith(OWN_CODE)) return [];
    if (totalUs < LEAST_SHARE * tree.root.totalUs) return [];
    let name = label;
    for (let n = 2; names.has(name); n++) name = `${label} #${n}`;
    names.add(name);
    return [{ routine, name, source: sourceOf(path) }];
  });
}

function wrappingFor(functions: readonly HotFunction[]): Wrapping {
  const files = groupBy(functions, ({ routine }) => routine.path).map((own) => {
    const [{ routine, source }] = own;
    const after = source.wrap(own.map((each) => [each.routine.frame, functions.indexOf(each)]));
    return [routine.path, { before: source.text, after: after ?? source.text }] as const;
  });
  const hasModules = functions.some(({ source }) => source.mayBeModule);
  return { names: functions.map(({ name }) => name), hasModules, files: new Map(files) };
}

/** Charges each sample to the innermost of `eligible` on its stack, and returns the hottest. */
function hottestOf(tree: CallTree, eligible: readonly HotFunction[], share = LEAST_SHARE) {
  const timesUs = new Map<Routine, number>(eligible.map(({ routine }) => [routine, 0]));
  const timeOf = (routine: Routine) => timesUs.get(routine) ?? 0;
  for (const call of tree.calls()) {
    const owner = call.stack().find((routine) => timesUs.has(routine));
    if (owner) timesUs.set(owner, timeOf(owner) + call.selfUs);
  }
  return eligible
    .filter(({ routine }) => timeOf(routine) >= share * tree.root.totalUs)
    .sort((a, b) => timeOf(b.routine) - timeOf(a.routine));
}

/** Leaves the series wrapping the `count` hottest. False if there are none. */
export async function addFunctions(series: RunSeries, count: number): Promise<boolean> {
  say('Running the program again to find its hottest functions.');
  const sampled = await series.track((stdio) => recordCpuProfile(series.subject, stdio));
  for (const warning of sampled.warnings) series.warn(warning);
  const { tree } = sampled.profile;
  const all = ownFunctions(tree);
  const wrappable = all.filter(({ source, routine }) => source.wrap([[routine.frame, 0]]));
  series.wrapping = wrappingFor(wrappable);
  // A selection that no code matches keeps experiments out of this run.
  const counting = wrappable.length > 0 && !series.stoppedBy;
  const threads = counting ? await series.run({ candidate: 'region:', percent: 0 }, false) : [];
  if (series.stoppedBy) return false;
  const callsOf = (each: HotFunction) =>
    sum(threads.map(({ calls }) => calls[wrappable.indexOf(each)] ?? 0));
  const called = wrappable.filter((each) => callsOf(each) > 0);
  const isLong = (each: HotFunction) => each.routine.totalUs / callsOf(each) >= SHORTEST_CALL_US;
  const warn = (functions: HotFunction[], fault: string) => {
    const names = functions.slice(0, count).map(({ name }) => name);
    if (names.length > 0) series.warn(`Calls of ${listed(names)} ${fault}`);
  };
  warn(
    hottestOf(tree, called).filter((each) => !isLong(each)),
    `are too short to time (under ${SHORTEST_CALL_US} µs), so they count as their callers' time.`,
  );
  warn(
    hottestOf(tree, all, NOTABLE_SHARE).filter((each) => !called.includes(each)),
    'are hot but left out: forkmark cannot time top-level code, async functions, generators, or ' +
      'what came through a loader. Put that work in a region().',
  );
  const chosen = hottestOf(tree, called.filter(isLong)).slice(0, count);
  for (const { name } of chosen) series.reports.push({ candidate: `function:${name}` });
  series.wrapping = wrappingFor(chosen);
  return chosen.length > 0;
}

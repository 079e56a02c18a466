import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { describe } from '../../base/describe.js';
import { InvalidArgumentError } from '../../base/errors.js';
import { matchName } from '../../base/names.js';
import {
  availableCollectors,
  BASELINE,
  COLLECTOR_NAMES,
  COLLECTORS,
  collectorNamed,
  describeDefined,
  resolveCollector,
} from '../../collect/collectors.js';
import type { HeapLayout } from '../../heap/memory.js';
import { BOEHM, isBaseline, isV8, runsCycles, V8 } from '../results/roles.js';
import type { CollectorFacts, Contestant, VariantFacts } from '../trial/protocol.js';
import {
  DEFAULT_LAYOUT,
  DEFAULT_POLICY,
  readTuning,
  suffixFor,
  type Tuning,
} from '../trial/tuning.js';
import { isFile } from '../trial/user-module.js';
import type { Settings } from './options.js';

/** An item of `--collectors`, before `--layout` and `--policy` multiply it. */
interface CollectorSpec extends Tuning {
  readonly collector: Contestant['collector'];
  readonly variant?: VariantFacts & { readonly module: string };
}

type DescribeVariant = (module: string) => Promise<VariantFacts>;

const BUILT_IN_NAMES = [...COLLECTOR_NAMES, 'snapshot', V8] as const;

/** Parts an item of `--collectors` into a name or a path, and the tuning after it. */
export function splitSpec(text: string): { head: string; suffix: string } {
  // A path may hold a colon of its own.
  const [, head, suffix = ''] =
    /^(.*\.[cm]?[jt]s)(:.*)?$/is.exec(text) ?? /^([^:]*)(.*)$/s.exec(text) ?? [];
  return { head, suffix };
}

async function readVariantSpec(
  path: string,
  tuning: Tuning,
  describeVariant: DescribeVariant,
): Promise<CollectorSpec> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new InvalidArgumentError(`There is no variant file ${describe(path)}.`);
  }
  const module = resolve(path);
  const facts = await describeVariant(module);
  for (const name of facts.isOwn ? [facts.name, facts.collector] : [facts.name]) {
    const stem = name.split(/[:#]/)[0].trim().toLowerCase();
    if (![...BUILT_IN_NAMES, BOEHM].some((taken) => taken === stem)) continue;
    throw new InvalidArgumentError(
      `The variant ${path} is named ${describe(name)}, which would be taken for the ` +
        `built-in ${stem}. Give it a name of its own.`,
    );
  }
  for (const key of ['layout', 'policy'] as const) {
    if (tuning[key] === undefined || facts[key] === undefined) continue;
    throw new InvalidArgumentError(`The variant ${path} sets its own ${key}: give it no other.`);
  }
  return { collector: facts.collector, ...tuning, variant: { ...facts, module } };
}

async function readSpec(given: unknown, describeVariant: DescribeVariant): Promise<CollectorSpec> {
  if (typeof given === 'object' && given !== null) {
    throw new InvalidArgumentError(
      'Each trial loads its variant in a fresh process: give the path of the module that exports it.',
    );
  }
  const { head, suffix } = splitSpec(String(given));
  if (isFile(head)) return readVariantSpec(head, readTuning(suffix), describeVariant);
  const name = matchName('collector', head, BUILT_IN_NAMES);
  if (name !== V8) return { collector: resolveCollector(name), ...readTuning(suffix) };
  if (suffix === '') return { collector: name };
  throw new InvalidArgumentError(`${V8} runs on plain objects, and takes no layout or policy.`);
}

/** The default contestants all run in the layout that `new Heap()` has, so only the collector varies. */
const LAYOUT_OF_DEFAULTS: HeapLayout = 'split';

function defaultSpecs(): CollectorSpec[] {
  const benched = availableCollectors().filter(
    (name) => COLLECTORS[name].benchedByDefault || COLLECTORS[name].image === 'mirror',
  );
  const names = new Set([BASELINE, resolveCollector('snapshot'), ...benched]);
  return [...Array.from(names, (collector) => ({ collector })), { collector: V8 }];
}

function factsOn(collector: string): Omit<CollectorFacts, 'collector'> {
  const { image, definition } = collectorNamed(collector) ?? {};
  if (definition === undefined) return { image, declared: {} };
  return { image: describeDefined(definition).image, declared: definition.parameters ?? {} };
}

function contestantFor(
  { collector, variant }: CollectorSpec,
  tuning: Required<Tuning>,
): Contestant {
  // What a variant sets for itself is part of what its name means.
  const suffix = suffixFor({
    layout: variant?.layout ? undefined : tuning.layout,
    policy: variant?.policy ? undefined : tuning.policy,
  });
  const { image, declared } = variant ?? factsOn(collector);
  return {
    collector,
    image,
    declared,
    label: (variant?.name ?? collector) + suffix,
    ...(isV8({ collector }) ? { layout: null, policy: null } : tuning),
    variant: variant ? { name: variant.name, markThreads: variant.markThreads } : null,
    module: variant?.module ?? null,
    spelling: (variant ? relative('.', variant.module) : collector) + suffix,
  };
}

const PLAIN = { layout: DEFAULT_LAYOUT, policy: DEFAULT_POLICY };

function expandSpec(spec: CollectorSpec, settings: Settings): Contestant[] {
  if (isV8(spec)) return [contestantFor(spec, PLAIN)];
  const ownLayout = spec.layout ?? spec.variant?.layout;
  const ownPolicy = spec.policy ?? spec.variant?.policy;
  const usualLayout = settings.collectors ? DEFAULT_LAYOUT : LAYOUT_OF_DEFAULTS;
  return (ownLayout ? [ownLayout] : (settings.layouts ?? [usualLayout])).flatMap((layout) =>
    (ownPolicy ? [ownPolicy] : settings.policies).map((policy) =>
      contestantFor(spec, { layout, policy }),
    ),
  );
}

/** A contestant that is named twice runs against itself, which shows what noise alone can do. */
export function numberRepeats<Some extends Pick<Contestant, 'label' | 'spelling'>>(
  all: readonly Some[],
): Some[] {
  return all.map((contestant, index) => {
    const earlier = all.slice(0, index).filter((other) => other.spelling === contestant.spelling);
    if (earlier.length === 0) return contestant;
    return { ...contestant, label: `${contestant.label}#${earlier.length + 1}` };
  });
}

function checkLabels(all: readonly Contestant[]): void {
  for (const contestant of all) {
    const first = all.find(({ label }) => label === contestant.label);
    if (first === contestant) continue;
    throw new InvalidArgumentError(
      `The variants ${first?.spelling} and ${contestant.spelling} are both named ` +
        `${describe(contestant.label)}. Give each a name of its own.`,
    );
  }
}

function withLimitsToSearch(
  all: readonly CollectorSpec[],
  { collectors, search }: Settings,
): CollectorSpec[] {
  const misfit = all.find((spec) => !runsCycles(spec));
  if (misfit === undefined || collectors === null) return all.filter(runsCycles);
  const reason = isV8(misfit) ? 'has no limit' : 'never collects';
  throw new InvalidArgumentError(`${misfit.collector} ${reason}: leave it out of --${search}.`);
}

/** A ratio is taken within a layout, so a baseline that is entered runs in each of the layouts. */
function missingBaselines(all: readonly Contestant[]): Contestant[] {
  const baselines = all.filter(isBaseline);
  if (baselines.length === 0) return [];
  const policy = baselines[0].policy ?? DEFAULT_POLICY;
  return [...new Set(all.flatMap(({ layout }) => layout ?? []))]
    .filter((layout) => !baselines.some((each) => each.layout === layout))
    .map((layout) => contestantFor({ collector: BASELINE }, { layout, policy }));
}

export async function chooseContestants(
  settings: Settings,
  describeVariant: DescribeVariant,
): Promise<Contestant[]> {
  const specs = settings.collectors ? [] : defaultSpecs();
  for (const given of settings.collectors ?? []) specs.push(await readSpec(given, describeVariant));
  const entered = settings.search ? withLimitsToSearch(specs, settings) : specs;
  const all = numberRepeats(entered.flatMap((spec) => expandSpec(spec, settings)));
  checkLabels(all);
  return [...all, ...missingBaselines(all)];
}

/** The baselines among the contestants; failing that, one in each layout that they use. */
export function baselinesFor(all: readonly Contestant[]): Contestant[] {
  const entered = all.some(isBaseline)
    ? all.filter(isBaseline)
    : all.map(({ layout }) =>
        contestantFor({ collector: BASELINE }, { ...PLAIN, layout: layout ?? DEFAULT_LAYOUT }),
      );
  return [...new Map(entered.map((each) => [each.spelling, each])).values()];
}

// Whom each contestant is held against. One thing varies at a time, so no ratio crosses both a
// layout and a collector.
import { groupBy } from '../../base/group-by.js';
import type { ContestantIdentity, Trial, TrialFailure } from '../results/result.js';
import { BOEHM, isBaseline, neverCollects } from '../results/roles.js';
import { DEFAULT_POLICY } from '../trial/tuning.js';
import { medianOf } from './contestant-summary.js';

type Entrant = ContestantIdentity & { readonly trials: readonly Trial[] };

export interface References {
  /** The label of `boehm`, or of `stw` in its faster layout. It is null if neither was entered. */
  readonly baseline: string | null;
  /** Maps a contestant's label to that of its reference. A reference itself may have none. */
  readonly against: ReadonlyMap<string, string>;
}

const isStandard = (entrant: Entrant) => entrant.collector === BOEHM || isBaseline(entrant);

/** A plain baseline heads its layout. Without one, the first of those that finished most does. */
function headOf(entrants: readonly Entrant[]): Entrant {
  const isTuned = ({ policy }: Entrant) => Number(policy !== null && policy !== DEFAULT_POLICY);
  const boehm = entrants.filter(({ collector }) => collector === BOEHM);
  const [standard] = (boehm.length > 0 ? boehm : entrants)
    .filter(isStandard)
    .sort((a, b) => isTuned(a) - isTuned(b) || a.label.length - b.label.length);
  return standard ?? entrants.toSorted((a, b) => b.trials.length - a.trials.length)[0];
}

/** Takes every attempt at one workload, so that no failure can change a sweep's baseline midway. */
export function chooseReferences(attempts: readonly (Trial | TrialFailure)[]): References {
  const entrants = groupBy(attempts, ({ label }) => label)
    .map((own): Entrant => ({ ...own[0], trials: own.filter((each) => 'latency' in each) }))
    .filter((entrant) => !neverCollects(entrant));
  if (entrants.length === 0) return { baseline: null, against: new Map() };
  // `v8`, a program's collectors and those of the first files have no layout.
  const layouts = groupBy(
    entrants.filter(({ layout }) => layout !== null),
    ({ layout }) => String(layout),
  );
  const throughput = ({ trials }: Entrant) => medianOf(trials, (t) => t.opsPerSecond) ?? 0;
  const heads = layouts.map(headOf);
  const [fastest] = heads.filter(isStandard).sort((a, b) => throughput(b) - throughput(a));
  const main = fastest ?? headOf(heads.length > 0 ? heads : entrants);

  const referenceOf = (own: Entrant): Entrant | undefined => {
    const peers = layouts.find(([{ layout }]) => layout === own.layout);
    if (peers === undefined) return main;
    if (peers.length === 1) return own.collector === main.collector ? main : undefined;
    const alike = peers.filter((peer) => isStandard(peer) && peer.policy === own.policy);
    return headOf(alike.length > 0 && !isStandard(own) ? alike : peers);
  };
  const pairs = entrants.flatMap((own) => {
    const reference = referenceOf(own);
    return reference && reference !== own ? [[own.label, reference.label] as const] : [];
  });
  return { baseline: isStandard(main) ? main.label : null, against: new Map(pairs) };
}

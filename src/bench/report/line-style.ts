import type { Series } from '../../formats/html/chart.js';
import type { CellSummary } from './summary.js';

/** The style sheet has this many colours that belong to no collector. */
const SPARE_COLOURS = 4;

/**
 * A collector keeps its colour, and its second entry is dashed. Variants and further entries take
 * spare colours. Labels decide the order, so that it does not depend on which trial finished first.
 */
export function lineStyleOf(
  { contestants }: CellSummary,
  wanted: string,
): Pick<Series, 'colour' | 'dashed'> {
  const all = contestants
    .map(({ trials }) => trials[0])
    .sort((a, b) => (a.label < b.label ? -1 : 1));
  const entries = new Map<string, number>();
  let spares = 0;
  for (const { label, collector, variant } of all) {
    const earlier = entries.get(collector) ?? 0;
    const ownColour = !variant && earlier < 2;
    if (label === wanted) {
      return ownColour
        ? { colour: collector, dashed: earlier > 0 }
        : { colour: `spare-${spares % SPARE_COLOURS}`, dashed: spares >= SPARE_COLOURS };
    }
    if (ownColour) entries.set(collector, earlier + 1);
    else spares++;
  }
  return { colour: 'other' };
}

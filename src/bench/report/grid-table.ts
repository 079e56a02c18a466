// The cells of a grid, named and gathered for the verdict's tables.
import { groupBy } from '../../base/group-by.js';
import { listTraits, traitsOf } from '../results/cell.js';
import { topicsOf } from './standings.js';
import type { CellSummary } from './summary.js';

/** Names the traits that all cells share, and for each cell those that set it apart. */
export function nameCells(summaries: readonly CellSummary[]) {
  const traits = summaries.map(({ cell }) => traitsOf(cell));
  const shared = traits[0].filter((trait) => traits.every((each) => each.includes(trait)));
  return {
    shared: listTraits(shared),
    names: traits.map((own) => own.filter((trait) => !shared.includes(trait)).join(', ')),
  };
}

/** Cells share a table if they are judged on the same figures. */
export function tablesOf(summaries: readonly CellSummary[]) {
  const { names } = nameCells(summaries);
  return groupBy(
    summaries.map((standings, i) => ({ name: names[i], standings })),
    ({ standings }) => JSON.stringify(topicsOf(standings)),
  );
}

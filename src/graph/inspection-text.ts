import { formatSize } from '../base/sizes.js';
import { alignColumns } from '../base/terminal-text.js';
import type { GrowthEntry } from './census.js';
import type { GrownContainer } from './containers.js';
import type { Explanation, Inspection } from './inspection.js';
import { nodeText, pathLines, printable } from './path-text.js';

const formatCount = (count: number): string => count.toLocaleString('en-US');
const signed = (value: number, format: (value: number) => string): string =>
  `${value > 0 ? '+' : ''}${format(value)}`;

const moreLines = (hidden: number): string[] =>
  hidden > 0 ? [`… and ${formatCount(hidden)} more (see --top)`] : [];

/** Figures are aligned right. The name comes last, where its width disturbs nothing. */
function table<Row>(
  headings: string[],
  rows: readonly Row[],
  top: number,
  cellsOf: (row: Row) => string[],
): string[] {
  const cells = [headings, ...rows.slice(0, top).map(cellsOf)];
  const lines = alignColumns(cells, (column) => column < headings.length - 1);
  return [...lines, ...moreLines(rows.length - top)];
}

function whyLines({ name, matchedBy, count, groups, groupCount }: Explanation): string[] {
  const title =
    matchedBy === 'label'
      ? `No instance of ${printable(name)} is reachable. What retains the nodes with that label`
      : `What retains ${printable(name)}`;
  return [
    `${title} (${formatCount(count)} reachable)`,
    ...groups.flatMap((group) => [
      '',
      `${formatCount(group.count)} held like this, retaining ${formatSize(group.retainedBytes)}`,
      ...pathLines(group.path, group.internalSteps),
    ]),
    ...moreLines(groupCount - groups.length),
  ];
}

function containerHeading(grown: GrownContainer): string {
  const many = grown.containers > 1 ? ` (${formatCount(grown.containers)} held like this)` : '';
  const entries =
    grown.addedCount > 0
      ? `${signed(grown.addedCount, formatCount)} ${grown.addedCount === 1 ? 'entry' : 'entries'} (now ${formatCount(grown.count)})`
      : 'more room for numbers, which the file does not count';
  return `${printable(grown.name)}${many}: ${entries}, ${signed(grown.addedRetainedBytes, formatSize)} retained`;
}

function containerLines({ containers = [], containerCount = 0 }: Inspection): string[] {
  if (containerCount === 0) return ['No container has grown.'];
  return [
    'Containers that grew',
    ...containers.flatMap((grown) => [
      '',
      containerHeading(grown),
      ...pathLines(grown.path, grown.internalSteps),
    ]),
    ...moreLines(containerCount - containers.length),
  ];
}

function growthLines(growth: readonly GrowthEntry[], top: number): string[] {
  if (growth.length === 0) return ['Nothing has grown or shrunk since the earlier file.'];
  return [
    'Growth since the earlier file',
    ...table(['Added', 'Added size', 'Count', 'Size', 'Name'], growth, top, (entry) => [
      signed(entry.addedCount, formatCount),
      signed(entry.addedBytes, formatSize),
      formatCount(entry.count),
      formatSize(entry.bytes),
      printable(entry.name),
    ]),
  ];
}

function overview({ census, largest }: Inspection, top: number): string[][] {
  const censusTable = table(['Count', 'Size', 'Retained', 'Name'], census, top, (entry) => [
    formatCount(entry.count),
    formatSize(entry.bytes),
    formatSize(entry.retainedBytes),
    printable(entry.name),
  ]);
  const largestTable = table(['Size', 'Retained', 'Node'], largest, top, (node) => [
    formatSize(node.bytes),
    formatSize(node.retainedBytes),
    nodeText(node),
  ]);
  return [
    ['Census of what is reachable', ...censusTable],
    ['Nodes that retain the most', ...largestTable],
  ];
}

/** The summary, then the answers that were asked for or, failing any, an overview. */
export function inspectionText(inspection: Inspection, top: number): string {
  const { nodes, edges, reachableNodes, reachableBytes, why, growth } = inspection;
  const summary =
    `${formatCount(nodes)} nodes, ${formatCount(edges)} edges. ` +
    `Reachable: ${formatCount(reachableNodes)} nodes, ${formatSize(reachableBytes)}.`;
  const answers = [
    ...(growth ? [containerLines(inspection), growthLines(growth, top)] : []),
    ...(why ? [whyLines(why)] : []),
  ];
  const sections = answers.length > 0 ? answers : overview(inspection, top);
  return [summary, ...sections.map((lines) => lines.join('\n'))].join('\n\n');
}

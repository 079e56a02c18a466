import { formatSize } from '../base/sizes.js';
import type { GrowthEntry } from './census.js';
import type { Explanation, Inspection } from './inspection.js';
import { nodeText, pathLines, printable } from './path-text.js';

const formatCount = (count: number): string => count.toLocaleString('en-US');
const signed = (value: number, format: (value: number) => string): string =>
  `${value > 0 ? '+' : ''}${format(value)}`;

/** Figures are aligned right. The name comes last, where its width disturbs nothing. */
function table<Row>(
  headings: string[],
  rows: readonly Row[],
  top: number,
  cellsOf: (row: Row) => string[],
): string[] {
  const cells = [headings, ...rows.slice(0, top).map(cellsOf)];
  const widths = headings
    .slice(0, -1)
    .map((_, column) => cells.reduce((width, row) => Math.max(width, row[column].length), 0));
  const lines = cells.map((row) =>
    row.map((cell, at) => cell.padStart(widths[at] ?? 0)).join('  '),
  );
  if (rows.length > top) lines.push(`… and ${formatCount(rows.length - top)} more (see --top)`);
  return lines;
}

function whyLines({ name, matchedBy, count, path }: Explanation): string[] {
  const title =
    matchedBy === 'label'
      ? `No instance of ${printable(name)} is reachable. Shortest retaining path to a node with that label`
      : `Shortest retaining path to ${printable(name)}`;
  return [`${title} (${formatCount(count)} reachable)`, ...pathLines(path)];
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
  const answers = [...(growth ? [growthLines(growth, top)] : []), ...(why ? [whyLines(why)] : [])];
  const sections = answers.length > 0 ? answers : overview(inspection, top);
  return [summary, ...sections.map((lines) => lines.join('\n'))].join('\n\n');
}

export { type BaselineComparison, compareWithBaseline } from './baseline.js';
export type { ContestantSummary } from './contestant-summary.js';
export { formatCsv } from './csv.js';
export { formatHtml } from './page.js';
export { type CellSummary, summariseResults } from './summary.js';
export { type FormatOptions, formatResults } from './terminal.js';

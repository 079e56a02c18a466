import { describe } from '../../base/describe.js';
import { ForkmarkError, messageOf } from '../../base/errors.js';
import { escapeControls } from '../../base/terminal-text.js';
import { excessOf } from '../../formats/json-limits.js';
import { Scanner } from '../../formats/json-scanner.js';
import { replaceFile } from '../../formats/output-file.js';
import { readText } from '../../formats/text.js';
import { FORMAT, type Results } from './result.js';

/** A file that is not, or is no longer, what `forkmark bench --json` wrote. */
export class ResultFileError extends ForkmarkError {
  constructor(path: string, cause: unknown) {
    const reason = messageOf(cause).replace(/\.$/, '');
    super('ERR_RESULT_FILE', `Cannot read results from ${path}: ${reason}.`, { cause });
  }
}

/** The keys with which other large JSON files begin. */
const FOREIGN_KEYS = new Map([
  ['snapshot', 'a heap snapshot'],
  ['traceEvents', 'a trace'],
  ['nodes', 'a CPU profile'],
]);

/** Throws unless the text can be the start of one JSON object of results. */
function checkStart(start: string): void {
  const scanner = new Scanner('a result file');
  const foreign = FOREIGN_KEYS.get(/^\s*\{\s*"(\w+)"/.exec(start)?.[1] ?? '');
  if (foreign) throw new Error(`its first bytes are those of ${foreign}`);
  function* parseObject() {
    yield* scanner.object(() => scanner.skip());
    yield* scanner.end();
  }
  const parsing = parseObject();
  parsing.next();
  parsing.next(Buffer.from(start));
}

function parse(text: string): unknown {
  // The whole of a long sweep is one value.
  const excess = excessOf(text, 4);
  if (excess) throw new Error(`it ${excess}`);
  try {
    return JSON.parse(text);
  } catch (cause) {
    // The parser's message quotes the file.
    const detail = escapeControls(messageOf(cause));
    throw new Error(text.trim() === '' ? 'it is empty' : `it is not JSON (${detail})`);
  }
}

function checkFormat(parsed: unknown): void {
  const format = (parsed as { format?: unknown } | null)?.format;
  if (format === FORMAT) return;
  throw new Error(
    format === undefined
      ? 'it has no "format" field, so `forkmark bench --json` did not write it'
      : `it has format ${describe(format)}, and this version of forkmark reads format ${FORMAT}`,
  );
}

export function readResults(path: string): Results {
  try {
    const parsed = parse(readText(path, checkStart));
    checkFormat(parsed);
    const schema = require('./result-schema.js') as typeof import('./result-schema.js');
    return schema.completeResults(parsed);
  } catch (cause) {
    throw new ResultFileError(path, cause);
  }
}

/** Indents the JSON, but keeps each innermost list or object on one line. */
export function formatJson(results: Results): string {
  // Text in JSON holds no raw newline, so these patterns match layout alone.
  const innermost = /[[{]\n(?:.*[^[{\n]\n)*? *[\]}]/g;
  const indented = JSON.stringify(results, null, 2);
  return `${indented.replace(innermost, (block) => block.replace(/\n */g, ' '))}\n`;
}

export function writeResults(path: string, results: Results): void {
  replaceFile(path, formatJson(results));
}

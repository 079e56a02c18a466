// The JSON Lines graph format, which docs/heap-graphs.md describes.
import { StringDecoder } from 'node:string_decoder';
import { describe } from '../base/describe.js';
import { excessOf, MOST_BYTES, tooLong } from '../formats/json-limits.js';
import type { Chunks } from '../formats/text.js';
import { Column } from './column.js';
import { HeapFileError } from './errors.js';
import { NameColumn } from './name-column.js';
import { Numbering } from './numbering.js';
import { EdgeKind, type GraphTables, type NodeId, ROOT, sourceOf } from './tables.js';

const HEAP_SNAPSHOT_START = /^\{\s*"(snapshot|nodes|edges|strings)"/;
const NODE_START = /^\{(?:.*,)?\s*"(id|refs)"\s*:/;
const LONG_JUNK = /^\s*[^\s{].{1024}/s;

export function looksLikeJsonLines(head: string, fileName: string): boolean {
  if (HEAP_SNAPSHOT_START.test(head)) return false;
  return NODE_START.test(head) || /\.(jsonl|ndjson)(\.gz)?$/i.test(fileName);
}

/** Node `n` is the `n`th line that is not blank. Until the end, edges lead to the numbers of ids. */
class GraphBuilder {
  private line = 0;
  private readonly ids = new Numbering<NodeId>();
  private readonly roots = new Column();
  private readonly nodes = {
    id: new Column(),
    line: new Column(),
    name: new NameColumn(),
    bytes: new Column(),
    firstEdge: new Column(),
  };
  private readonly edges = { target: new Column(), kind: new Column(), name: new NameColumn() };

  addLine(text: string): void {
    this.line++;
    if (text === '') return;
    const { id, name, size, refs, weak, root } = this.parse(text);
    if (!Number.isSafeInteger(size) || (size as number) < 0) {
      throw this.mistake('"size"', 'a whole number of bytes', size);
    }
    if (name != null && typeof name !== 'string') throw this.mistake('"name"', 'a string', name);
    if (root != null && typeof root !== 'boolean') {
      throw this.mistake('"root"', 'true or false', root);
    }
    const idNumber = this.numberOfId('"id"', id);
    if (root) this.roots.push(idNumber);
    this.nodes.id.push(idNumber);
    this.nodes.line.push(this.line);
    this.nodes.name.push(name || '(unnamed)');
    this.nodes.bytes.push(size as number);
    this.nodes.firstEdge.push(this.edges.target.length);
    this.addEdges('"refs"', refs, EdgeKind.Strong);
    this.addEdges('"weak"', weak, EdgeKind.Weak);
  }

  tooLong(): HeapFileError {
    return new HeapFileError(`line ${this.line + 1} ${tooLong()}.`);
  }

  finish(): GraphTables {
    const rootCount = this.roots.length;
    if (rootCount === 0) {
      throw new HeapFileError(
        `none of its ${this.line} lines has "root": true, so nothing is live.`,
      );
    }
    // The virtual root and its edges go in front of those that were read.
    const nodeCount = this.nodes.id.length + 1;
    const edgeCount = this.edges.target.length + rootCount;
    const nodeBytes = new Float64Array(nodeCount);
    const firstEdge = new Uint32Array(nodeCount + 1);
    const edgeTarget = new Uint32Array(edgeCount);
    const edgeKind = new Uint8Array(edgeCount);
    nodeBytes.set(this.nodes.bytes.values, 1);
    firstEdge.set(this.nodes.firstEdge.values, 1);
    for (let node = 1; node < nodeCount; node++) firstEdge[node] += rootCount;
    firstEdge[nodeCount] = edgeCount;
    edgeTarget.set(this.roots.values);
    edgeTarget.set(this.edges.target.values, rootCount);
    edgeKind.set(this.edges.kind.values, rootCount);
    this.resolve(edgeTarget, firstEdge);
    return { virtualRoot: true, nodeBytes, firstEdge, edgeTarget, edgeKind, ...this.naming() };
  }

  private naming(): Pick<GraphTables, 'nameOf' | 'idOf' | 'edgeNameOf'> {
    const [ids, rootCount] = [this.ids.values, this.roots.length];
    const [nodeIds, nodeNames, edgeNames] = [this.nodes.id, this.nodes.name, this.edges.name];
    return {
      nameOf: (node) => nodeNames.at(node - 1),
      idOf: (node) => ids[nodeIds.at(node - 1)],
      edgeNameOf: (edge, from) => (from === ROOT ? 'root' : edgeNames.at(edge - rootCount)),
    };
  }

  private resolve(edgeTarget: Uint32Array, firstEdge: Uint32Array): void {
    const lineOf = (node: number): number => this.nodes.line.at(node - 1);
    const idText = (idNumber: number): string => describe(this.ids.values[idNumber]);
    const nodeOfId = new Uint32Array(this.ids.values.length);
    for (let node = 1; node < firstEdge.length - 1; node++) {
      const id = this.nodes.id.at(node - 1);
      if (nodeOfId[id] !== ROOT) {
        throw new HeapFileError(
          `line ${lineOf(node)} repeats the id ${idText(id)} of line ${lineOf(nodeOfId[id])}.`,
        );
      }
      nodeOfId[id] = node;
    }
    for (let edge = 0; edge < edgeTarget.length; edge++) {
      const id = edgeTarget[edge];
      if (nodeOfId[id] === ROOT) {
        throw new HeapFileError(
          `line ${lineOf(sourceOf({ firstEdge }, edge))} refers to the id ${idText(id)}, ` +
            'which no line has. Is the file truncated?',
        );
      }
      edgeTarget[edge] = nodeOfId[id];
    }
  }

  private parse(text: string): Record<string, unknown> {
    const excess = excessOf(text);
    if (excess) throw new HeapFileError(`line ${this.line} ${excess}.`);
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (cause) {
      const hint = text.endsWith('}') ? '' : ' It is truncated, or an object spans several lines.';
      throw new HeapFileError(`line ${this.line} is not JSON: ${describe(text)}.${hint}`, {
        cause,
      });
    }
    if (typeof value !== 'object' || value === null || Array.isArray(value)) {
      throw this.mistake('the value', 'an object', value);
    }
    return value as Record<string, unknown>;
  }

  private addEdges(key: string, targets: unknown, kind: EdgeKind): void {
    if (targets == null) return;
    if (typeof targets !== 'object') throw this.mistake(key, 'an array or an object', targets);
    const entries = Array.isArray(targets) ? targets.entries() : Object.entries(targets);
    for (const [name, target] of entries) {
      if (target === null) continue;
      this.edges.target.push(this.numberOfId(`each id in ${key}`, target));
      this.edges.kind.push(kind);
      this.edges.name.push(name);
    }
  }

  private numberOfId(what: string, id: unknown): number {
    if (typeof id === 'string' || Number.isSafeInteger(id)) return this.ids.numberOf(id as NodeId);
    throw this.mistake(what, 'a string or an integer below 2^53', id);
  }

  private mistake(what: string, wanted: string, found: unknown): HeapFileError {
    const fault = found === undefined ? 'but is missing' : `not ${describe(found)}`;
    return new HeapFileError(
      `line ${this.line} is not a graph's node: ${what} must be ${wanted}, ${fault}.`,
    );
  }
}

export async function readJsonLines(text: Chunks): Promise<GraphTables> {
  const builder = new GraphBuilder();
  const decoder = new StringDecoder('utf8');
  let unfinished = '';
  for await (const chunk of text) {
    const lines = decoder.write(chunk).split('\n');
    const beginsLine = unfinished === '' || lines.length > 1;
    lines[0] = unfinished + lines[0];
    if (lines[0].length > MOST_BYTES) throw builder.tooLong();
    unfinished = lines.pop() as string;
    // Trimming also drops a carriage return and a byte-order mark.
    for (const line of lines) builder.addLine(line.trim());
    // This throws, and so junk without a line end is not read up to the limit of a line.
    if (beginsLine && LONG_JUNK.test(unfinished)) builder.addLine(unfinished.trim());
  }
  if (unfinished !== '') builder.addLine(unfinished.trim());
  return builder.finish();
}

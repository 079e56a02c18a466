// Moves frames from the code that ran to the source that it was made from.
import { readFileSync } from 'node:fs';
import { SourceMap, type SourceMapping } from 'node:module';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../base/errors.js';
import { readText } from '../../base/text.js';
import { orElse } from '../launch/folder.js';
import type { Frame } from './call-tree.js';

type Lookup = (line: number, column: number) => Partial<SourceMapping & { name: string }>;

/** For a script that V8 had dropped by the end of the run. */
function linkInFile(url: string): string | undefined {
  const text = orElse('', () => readFileSync(new URL(url), 'utf8'));
  return [...text.matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
}

function openMap(scriptUrl: string, link: string): Lookup {
  const [prefix, base64] = /^data:[^,]*?(;base64)?,/.exec(link) ?? [];
  const base = prefix ? scriptUrl : new URL(link, scriptUrl);
  const data = link.slice(prefix?.length);
  const inline = () => (base64 ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data));
  const payload = JSON.parse(prefix ? inline() : readText(fileURLToPath(base)));
  const root = payload.sourceRoot?.replace(/[^/]$/, '$&/') ?? '';
  const map = new SourceMap(payload);
  return (line, column) => {
    const entry: ReturnType<Lookup> = map.findEntry(line, column);
    if (entry.generatedLine !== line || !entry.originalSource) return {};
    const source = root + entry.originalSource;
    return { ...entry, originalSource: orElse(source, () => new URL(source, base).href) };
  };
}

export class SourceMaps {
  readonly warnings: string[] = [];
  private readonly maps = new Map<string, Lookup | null>();

  /** `link` is what V8 read in the script's `sourceMappingURL`: empty if it has none. */
  original(frame: Frame, link: string | undefined): Frame {
    const { functionName, url, lineNumber, columnNumber } = frame;
    if (!this.maps.has(url)) this.maps.set(url, this.open(url, link ?? linkInFile(url)));
    const lookUp = this.maps.get(url);
    const place = lookUp?.(lineNumber, columnNumber);
    if (place?.originalSource === undefined) return frame;
    // V8 points at the parameters. Only a name that ends there is the function's own.
    const nameColumn = columnNumber - functionName.length;
    const named = functionName === '' ? undefined : lookUp?.(lineNumber, nameColumn);
    return {
      ...frame,
      functionName: (named?.generatedColumn === nameColumn && named.name) || functionName,
      url: place.originalSource,
      lineNumber: place.originalLine ?? -1,
      columnNumber: place.originalColumn ?? -1,
    };
  }

  private open(url: string, link: string | undefined): Lookup | null {
    try {
      return link ? openMap(url, link) : null;
    } catch (thrown) {
      // Many packages are published without the maps that they name.
      if (!url.includes('/node_modules/')) {
        this.warnings.push(`The source map of ${url} is not used: ${messageOf(thrown)}`);
      }
      return null;
    }
  }
}

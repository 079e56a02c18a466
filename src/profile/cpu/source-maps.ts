// Moves frames from the code that ran to the source that it was made from.
import { readFileSync } from 'node:fs';
import { SourceMap, type SourceMapping } from 'node:module';
import { fileURLToPath } from 'node:url';
import { messageOf, orElse } from '../../base/errors.js';
import { readText } from '../../formats/text.js';
import type { Frame } from './call-tree.js';

type Entry = Partial<SourceMapping & { name: string }>;

/** For a script that V8 had dropped by the end of the run. */
function linkInFile(url: string): string | undefined {
  const text = orElse('', () => readFileSync(new URL(url), 'utf8'));
  return [...text.matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].at(-1)?.[1];
}

function openMap(scriptUrl: string, link: string) {
  const [prefix, base64] = /^data:[^,]*?(;base64)?,/.exec(link) ?? [];
  const base = prefix ? scriptUrl : new URL(link, scriptUrl);
  const data = link.slice(prefix?.length);
  const inline = () => (base64 ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data));
  const payload = JSON.parse(prefix ? inline() : readText(fileURLToPath(base)));
  const root = payload.sourceRoot?.replace(/[^/]$/, '$&/') ?? '';
  const map = new SourceMap(payload);
  return (frame: Frame): Frame => {
    const { functionName, lineNumber, columnNumber } = frame;
    const place: Entry = map.findEntry(lineNumber, columnNumber);
    if (place.generatedLine !== lineNumber || !place.originalSource) return frame;
    // V8 points at the parameters. Only a name that ends there is the function's own.
    const nameColumn = columnNumber - functionName.length;
    const named: Entry = functionName === '' ? {} : map.findEntry(lineNumber, nameColumn);
    const isOwn = named.generatedLine === lineNumber && named.generatedColumn === nameColumn;
    const source = root + place.originalSource;
    return {
      ...frame,
      functionName: (isOwn && named.name) || functionName,
      url: orElse(source, () => new URL(source, base).href),
      lineNumber: place.originalLine ?? -1,
      columnNumber: place.originalColumn ?? -1,
    };
  };
}

/** In the function returned, `link` is what V8 read in `sourceMappingURL`: empty if there is none. */
export function followSourceMaps(warn: (warning: string) => void) {
  const maps = new Map<string, ReturnType<typeof openMap> | null>();
  const open = (url: string, link = linkInFile(url)) => {
    try {
      return link ? openMap(url, link) : null;
    } catch (thrown) {
      // Many packages are published without the maps that they name.
      if (!url.includes('/node_modules/'))
        warn(`The source map of ${url} is not used: ${messageOf(thrown)}`);
      return null;
    }
  };
  return (frame: Frame, link: string | undefined): Frame => {
    if (!maps.has(frame.url)) maps.set(frame.url, open(frame.url, link));
    return maps.get(frame.url)?.(frame) ?? frame;
  };
}

import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Call, labelOf, placeOf } from './call-tree.js';
import { BODY, SCRIPT, STYLE } from './flame-page.js';
import type { CpuProfile } from './profile.js';
import { summaryTables } from './summary.js';

/** What d3-flame-graph needs, each after its own needs. */
const D3_MODULES =
  'array color dispatch ease format hierarchy interpolate selection timer scale transition';
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
const LISTED_FUNCTIONS = 30;
const COLLECTOR_URLS = ['heap', 'collect', 'native'].map(
  (folder) => `${pathToFileURL(join(__dirname, '..', '..', folder)).href}/`,
);

interface FlameNode {
  readonly name: string;
  readonly place: string;
  readonly kind: string;
  readonly value: number;
  readonly children: FlameNode[];
}

function librarySources(): string[] {
  const flameGraph = dirname(require.resolve('d3-flame-graph'));
  const paths = D3_MODULES.split(' ').map((name) => {
    // The entry point is in dist/ or in src/, by version.
    const entry = require.resolve(`d3-${name}`, { paths: [flameGraph] });
    return join(dirname(entry), '..', 'dist', `d3-${name}.min.js`);
  });
  return [...paths, join(flameGraph, 'd3-flamegraph.umd.min.js')].map((path) =>
    readFileSync(path, 'utf8'),
  );
}

function kindOf({ frame: { url, functionName } }: Call, belowThread: boolean): string {
  if (!belowThread) return functionName.startsWith('forkmark-') ? 'collector' : 'process or thread';
  if (url === '' || url.startsWith('node:')) return 'Node and V8';
  if (COLLECTOR_URLS.some((folder) => url.startsWith(folder))) return 'collector';
  return url.includes('node_modules') ? 'node_modules' : 'your code';
}

function flameNode(call: Call, threads: CpuProfile['tracks'], belowThread = false): FlameNode {
  return {
    name: call.parent ? labelOf(call.frame) : 'all',
    place: placeOf(call.frame),
    kind: kindOf(call, belowThread),
    value: Math.round(call.totalUs),
    children: [...call.children.values()]
      .sort((a, b) => b.totalUs - a.totalUs)
      .map((child) => flameNode(child, threads, belowThread || threads.has(call))),
  };
}

/** One page that needs no network and no other file. */
export function toFlameGraph(profile: CpuProfile): string {
  const { title, settings, tree, tracks } = profile;
  const meaning = settings.idle
    ? 'Width is elapsed time in each JavaScript thread, sleep included, and CPU time elsewhere.'
    : 'Width is CPU time: a thread counts only while it ran.';
  const data = JSON.stringify({
    title,
    about: `${meaning} Callers are above the functions that they call. Click a frame to zoom in.`,
    root: flameNode(tree.root, tracks),
    tables: summaryTables(profile, LISTED_FUNCTIONS),
  });
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`,
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<title>Flame graph</title><style>${STYLE}</style><body>${BODY}`,
    `<script type="application/json" id="profile">${data.replaceAll('<', '\\u003c')}</script>`,
    ...[...librarySources(), SCRIPT].map((source) => `<script>${source}</script>`),
    '</body></html>\n',
  ].join('\n');
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Call, labelOf, placeOf } from './call-tree.js';
import type { CpuProfile } from './profile.js';
import { summaryTables } from './summary.js';

const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
const LISTED_FUNCTIONS = 30;
const COLLECTOR_URLS = ['heap', 'collect', 'native'].map(
  (folder) => `${pathToFileURL(join(__dirname, '..', '..', folder)).href}/`,
);

const read = (path: string) => readFileSync(join(__dirname, path), 'utf8');

function kindOf({ frame: { url, functionName } }: Call, belowThread: boolean): string {
  if (!belowThread) return functionName.startsWith('forkmark-') ? 'collector' : 'process or thread';
  if (url === '' || url.startsWith('node:')) return 'Node and V8';
  if (COLLECTOR_URLS.some((folder) => url.startsWith(folder))) return 'collector';
  return url.includes('node_modules') ? 'node_modules' : 'your code';
}

function flameNode(call: Call, threads: CpuProfile['tracks'], belowThread = false): object {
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
  return `<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Flame graph</title><style>${read('../../../src/report/page/flame.css')}</style><body>
<h1></h1><p id="about"></p><p id="legend"></p>
<input id="search" type="search" placeholder="Find a function" aria-label="Find a function">
<button id="reset" type="button">Reset zoom</button><span id="matches" role="status"></span>
<div id="details"></div><div id="graph"></div><noscript>The flame graph needs JavaScript.</noscript>
<script type="application/json" id="profile">${data.replaceAll('<', '\\u003c')}</script>
<script>${read('flame-libraries.js')}</script>
<script>${read('../../../src/report/page/flame.js')}</script>
</body></html>
`;
}

import { join } from 'node:path';
import { html, Markup } from '../../formats/html/markup.js';
import { inline, ownAsset, renderPage } from '../../formats/html/page-shell.js';
import type { Call } from './call-tree.js';
import type { CpuProfile } from './profile.js';
import { summaryTables } from './summary.js';

const LISTED_FUNCTIONS = 30;
const COLLECTOR = ['heap.js', 'heap/', 'collect/', 'native/'].map((path) =>
  join(__dirname, '../..', path),
);

function kindOf({ routine: { name, path } }: Call, belowThread: boolean): string {
  if (!belowThread) return name.startsWith('forkmark-') ? 'collector' : 'process or thread';
  if (path === '' || path.startsWith('node:')) return 'Node and V8';
  if (COLLECTOR.some((folder) => path.startsWith(folder))) return 'collector';
  return path.includes('node_modules') ? 'node_modules' : 'your code';
}

export function toFlameGraph(profile: CpuProfile): string {
  const { title, settings, tree, tracks } = profile;
  const nodeOf = (call: Call, belowThread: boolean): object => ({
    name: call.parent ? call.routine.label : 'all',
    place: call.routine.place,
    kind: kindOf(call, belowThread),
    value: Math.round(call.totalUs),
    children: [...call.children.values()]
      .sort((a, b) => b.totalUs - a.totalUs)
      .map((child) => nodeOf(child, belowThread || tracks.has(call))),
  });
  const data = { root: nodeOf(tree.root, false), tables: summaryTables(profile, LISTED_FUNCTIONS) };
  const meaning = settings.idle
    ? 'Width is elapsed time in each JavaScript thread, sleep included, and CPU time elsewhere.'
    : 'Width is CPU time: a thread counts only while it ran.';
  const body = html`<h1>${title}</h1>
<p>${meaning} Callers are above the functions that they call. Click a frame to zoom in.</p><p id="legend"></p>
<input id="search" type="search" placeholder="Find a function" aria-label="Find a function">
<button id="reset" type="button">Reset zoom</button><span id="matches" role="status"></span>
<div id="details"></div><div id="graph"></div><noscript>The flame graph needs JavaScript.</noscript>
<script type="application/json" id="profile">${new Markup(JSON.stringify(data).replaceAll('<', '\\u003c'))}</script>`;
  const [style, script] = ['flame.css', 'flame.js'].map(ownAsset);
  const library = inline(join(__dirname, 'flame-libraries.js'));
  return renderPage(title, body, { style, library, script });
}

// The fixed parts of the flame graph's page. The profile arrives as JSON and is only ever set as text.

export const STYLE = `
body { margin: 24px; font: 14px/1.5 system-ui, sans-serif; color: #1d1d1f; background: #fff; }
h1 { margin: 0; font-size: 20px; overflow-wrap: anywhere; }
h2 { margin: 24px 0 4px; font-size: 16px; }
p { margin: 4px 0 12px; color: #555; }
input, button { font: inherit; padding: 3px 8px; }
#matches { margin-left: 8px; }
#details { position: sticky; top: 0; min-height: 1.5em; padding: 8px 0; background: #fff;
  white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 20px 2px 0; border-bottom: 1px solid #e4e4e4; text-align: left; }
td { overflow-wrap: anywhere; }
.number { text-align: right; white-space: nowrap; }
.key { margin-right: 6px; padding: 1px 8px; color: #000; white-space: nowrap; }
.d3-flame-graph .d3-flame-graph-label { font-family: inherit; }
`;

export const BODY = `
<h1></h1>
<p id="about"></p>
<p id="legend"></p>
<input id="search" type="search" placeholder="Find a function" aria-label="Find a function">
<button id="reset" type="button">Reset zoom</button><span id="matches" role="status"></span>
<div id="details"></div>
<div id="graph"></div>
<noscript>The flame graph needs JavaScript.</noscript>
`;

export const SCRIPT = `
const byId = (id) => document.getElementById(id);
const add = (parent, tag, properties) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));
const { title, about, root, tables } = JSON.parse(byId('profile').textContent);
document.title = document.querySelector('h1').textContent = title;
byId('about').textContent = about;

const COLOURS = {
  'your code': '#f6ae5c',
  'node_modules': '#ecd872',
  'Node and V8': '#a9d3a0',
  'collector': '#9dc0f2',
  'process or thread': '#cfcfd4',
};
for (const [kind, colour] of Object.entries(COLOURS)) {
  add(byId('legend'), 'span', { className: 'key', textContent: kind }).style.background = colour;
}

const amount = (us) =>
  (us / 1000).toFixed(1) + ' ms, ' + ((100 * us) / (root.value || 1)).toFixed(1) + '%';
const chart = flamegraph.default()
  .inverted(true)
  .cellHeight(19)
  .minFrameSize(1)
  .transitionDuration(0)
  .resetHeightOnZoom(true)
  .label(({ data }) => data.name + ': ' + amount(data.value) + (data.place && ', ' + data.place))
  .setDetailsElement(byId('details'))
  .setColorMapper((node) => (node.highlight ? '#ee82ee' : COLOURS[node.data.kind]))
  .setSearchMatch(({ data }, term) => term !== '' && data.name.toLowerCase().includes(term))
  .setSearchHandler((_found, us) => {
    byId('matches').textContent = byId('search').value && 'Matches: ' + amount(us);
  });
d3.select('#graph').datum(root).call(chart.width(byId('graph').clientWidth));
byId('search').oninput = () => chart.search(byId('search').value.toLowerCase());
byId('reset').onclick = () => chart.resetZoom();

for (const { caption, rows, numberColumns } of tables) {
  add(document.body, 'h2', { textContent: caption });
  const table = add(document.body, 'table');
  rows.forEach((cells, rowIndex) => {
    const row = table.insertRow();
    cells.forEach((textContent, column) => {
      const className = column < numberColumns ? 'number' : '';
      add(row, rowIndex === 0 ? 'th' : 'td', { textContent, className });
    });
  });
}
// A scroll bar that appears changes the width too.
new ResizeObserver(() => {
  const width = byId('graph').clientWidth;
  if (width !== chart.width()) chart.width(width).update();
}).observe(byId('graph'));
`;

// The page of `forkmark profile`. The profile arrives as JSON and is only ever set as text.
const byId = (id) => document.getElementById(id);
const add = (parent, tag, properties) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));
const { root, tables } = JSON.parse(byId('profile').textContent);

const COLOURS = {
  'your code': '#f6ae5c',
  node_modules: '#ecd872',
  'Node and V8': '#a9d3a0',
  collector: '#9dc0f2',
  'process or thread': '#cfcfd4',
};
for (const [kind, colour] of Object.entries(COLOURS)) {
  add(byId('legend'), 'span', { className: 'key', textContent: kind }).style.background = colour;
}

const amount = (us) =>
  `${(us / 1000).toFixed(1)} ms, ${((100 * us) / (root.value || 1)).toFixed(1)}%`;
const chart = flamegraph
  .default()
  .inverted(true)
  .cellHeight(19)
  .minFrameSize(1)
  .transitionDuration(0)
  .resetHeightOnZoom(true)
  .label(({ data }) => `${data.name}: ${amount(data.value)}${data.place && `, ${data.place}`}`)
  .setDetailsElement(byId('details'))
  .setColorMapper((node) => (node.highlight ? '#ee82ee' : COLOURS[node.data.kind]))
  .setSearchMatch(({ data }, term) => term !== '' && data.name.toLowerCase().includes(term))
  .setSearchHandler((_found, us) => {
    byId('matches').textContent = byId('search').value && `Matches: ${amount(us)}`;
  });
d3.select('#graph')
  .datum(root)
  .call(chart.width(byId('graph').clientWidth));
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

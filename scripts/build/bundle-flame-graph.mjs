// Copies the flame graph's libraries into dist/, each under its licence. They only ever run in a
// page, so an install need not bring their packages.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './native-files.mjs';

/** What d3-flame-graph needs, each after its own needs. */
const D3 =
  'array color dispatch ease format hierarchy interpolate selection timer scale transition';

function library(name, file) {
  const read = (path) => readFileSync(join(root, 'node_modules', name, path), 'utf8');
  return `/*! ${name}\n${read('LICENSE')}*/\n${read(`dist/${file}`)}\n`;
}

const libraries = [
  ...D3.split(' ').map((name) => library(`d3-${name}`, `d3-${name}.min.js`)),
  library('d3-flame-graph', 'd3-flamegraph.umd.min.js'),
];
writeFileSync(join(root, 'dist/profile/cpu/flame-libraries.js'), libraries.join(';'));

// `npm run lint` holds the imports in src/ to these rules, those of types too.

/** Each part of src/ may import only the parts before it. */
const ORDER = [
  'base/',
  'native/',
  'process/',
  'formats/',
  'trace/',
  'graph/',
  'heap/',
  'collect/',
  'heap.ts',
  'snapshot/',
  'testing/',
  'bench/',
  'profile/',
  'cli/',
  'index.ts',
];

const patternsOf = (parts) => parts.map((part) => `^src/${part.replace('.', '\\.')}`);

module.exports = {
  forbidden: [
    ...ORDER.map((part, rank) => ({
      name: 'against-the-order',
      from: { path: patternsOf([part]) },
      to: { path: '^src/', pathNot: patternsOf(ORDER.slice(0, rank + 1)) },
    })),
    { name: 'not-in-the-order', from: { pathNot: patternsOf(ORDER) }, to: {} },
    // The types of the allocator's parts name each other. Biome forbids circles of values there.
    { name: 'circle', from: { pathNot: '^src/heap/' }, to: { circular: true } },
    // An import that the checker cannot follow would escape the other rules.
    { name: 'unresolved', from: {}, to: { couldNotResolve: true, path: '^\\.' } },
  ].map((rule) => ({ ...rule, severity: 'error' })),
  // TypeScript 7 has no API that the checker could parse with.
  options: { parser: 'swc', exclude: 'node_modules' },
};

// A long page of text, links and tables, for w3m.
const WORDS = 'bolt washer flange bearing gasket spindle bracket valve spring coupling'.split(' ');
const ROWS = 20;

const times = (length, make) => Array.from({ length }, (_, i) => make(i)).join('');
const words = (seed, count) => times(count, (i) => `${WORDS[(seed + i * i) % WORDS.length]} `);

const row = (part) =>
  `<tr><td><a href="part/${part}">${part}</a><td><b>${words(part, 2)}</b>` +
  `<td>${words(part, 3 + (part % 17))}<td align=right>${(part * 37) % 1000}.00\n`;

const section = (number) =>
  `<h2 id="s${number}">Section ${number}</h2><p>${words(number, 120)}</p>\n` +
  `<table border=1>${times(ROWS, (i) => row(number * ROWS + i))}</table>\n`;

export const catalogue = (sections) => `<title>Catalogue</title>\n${times(sections, section)}`;

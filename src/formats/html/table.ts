import { type Content, html, type Markup } from './markup.js';

export interface TextTable<Cell = string> {
  readonly caption: string;
  /** The first row holds the headings, and the first column holds each row's name. */
  readonly rows: readonly (readonly Cell[])[];
  /** Says which columns are aligned to the right. By default all but the first are. */
  readonly isFigure?: (column: number) => boolean;
}

export function tableOf(table: TextTable<Content>, decorate?: (name: string) => Content): Markup {
  const { caption, rows, isFigure = () => true } = table;
  const [headings, ...body] = rows;
  const side = (column: number) => !isFigure(column) && html` class="words"`;
  return html`<h3>${caption}</h3><div class="scroll" tabindex="0"><table>
<thead><tr>${headings.map((heading, i) => html`<th scope="col"${side(i)}>${heading}</th>`)}</tr></thead>
<tbody>${body.map(
    ([name, ...cells]) =>
      html`<tr><th scope="row">${decorate?.(String(name))}${name}</th>${cells.map((text, i) => html`<td${side(i + 1)}>${text}</td>`)}</tr>`,
  )}</tbody></table></div>`;
}

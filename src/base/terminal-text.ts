const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** A user's text with nothing in it that a terminal would act on. */
export const escapeControls = (text: string): string =>
  text.replace(UNPRINTABLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);

/**
 * The lines of a table, with every cell escaped. Figures go to the right and words to the left;
 * unless told otherwise, all columns but the first are figures.
 */
export function alignColumns(
  rows: readonly (readonly string[])[],
  isFigure: (column: number) => boolean = (column) => column > 0,
): string[] {
  const safe = rows.map((row) => row.map(escapeControls));
  const widths: number[] = [];
  for (const row of safe) {
    for (const [i, text] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, text.length);
  }
  const pad = (text: string, i: number) =>
    isFigure(i) ? text.padStart(widths[i]) : text.padEnd(widths[i]);
  return safe.map((row) => row.map(pad).join('  ').trimEnd());
}

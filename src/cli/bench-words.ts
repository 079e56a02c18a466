const UNIT = /^([kmgt]i?b?|b|bytes|ms|s|secs?|seconds?|mins?|minutes?|h|hours?|x|%)(,|$)/i;

const continues = (value: string, word: string): boolean =>
  value.endsWith(',') || word.startsWith(',') || (/\d$/.test(value) && UNIT.test(word));

/** Puts together the values that the shell split at a space, as in `64 MB` and `stw, fork`. */
export function joinSplitValues(words: readonly string[]): string[] {
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const joined: string[] = [];
  for (const word of words.slice(0, end)) {
    const last = joined.at(-1);
    if (last !== undefined && !word.startsWith('-') && continues(last, word)) {
      joined[joined.length - 1] = `${last} ${word}`;
    } else joined.push(word);
  }
  return [...joined, ...words.slice(end)];
}

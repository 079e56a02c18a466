export const shellQuoted = (word: string): string =>
  /^[\w.,=/:+%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Joins words into a line that a shell would split into the same words. */
export const commandLine = (words: readonly string[]): string => words.map(shellQuoted).join(' ');

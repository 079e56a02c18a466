/**
 * Call before a V8 snapshot. Node 20's writer finds each function's line by reading its script from
 * the top, which takes minutes with a large bundle, unless the script has a table of line ends.
 * Enabling the debugger makes those tables, and starts no thread.
 */
export function tabulateLineEnds(): void {
  if (Number.parseInt(process.versions.v8, 10) >= 12) return;
  try {
    const { Session }: typeof import('node:inspector') = require('node:inspector');
    const session = new Session();
    session.connect();
    session.post('Debugger.enable');
    session.disconnect();
  } catch {
    // Node may be built without the inspector, or forbid it. The snapshot is then only slower.
  }
}

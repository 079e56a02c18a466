import { type Frame, labelOf } from './call-tree.js';
import type { CpuProfile } from './profile.js';

/** The format has no escapes: a semicolon would end the frame, and a line break the stack. */
const fieldOf = (frame: Frame): string =>
  labelOf(frame)
    .replaceAll(';', ':')
    .replace(/[\p{Cc}\u2028\u2029]/gu, ' ');

/** A line for each stack, as flamegraph.pl and speedscope read them, with its microseconds. */
export function toFolded({ tree }: CpuProfile): string {
  const fields = new Map(tree.root.descendants().map(({ frame }) => [frame, fieldOf(frame)]));
  return tree.root
    .descendants()
    .filter((call) => Math.round(call.selfUs) > 0)
    .map((call) => {
      const stack = call.stack().map((frame) => fields.get(frame));
      return `${stack.join(';')} ${Math.round(call.selfUs)}\n`;
    })
    .sort()
    .join('');
}

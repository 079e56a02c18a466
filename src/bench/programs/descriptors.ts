// Node marks the descriptors that it inherits close-on-exec, so a program would lose its `3< FILE`.
import { constants, lstatSync, readdirSync, readlinkSync } from 'node:fs';

const STANDARD_STREAMS = [0, 1, 2];

/**
 * The `stdio` that gives a program what this process was given. Call it before opening anything.
 * Node's own descriptors are then its event loops' and the pipes of which it holds both ends.
 */
export function inheritedDescriptors(): (number | 'ignore')[] {
  const open = readdirSync('/proc/self/fd').flatMap((name) => {
    const path = `/proc/self/fd/${name}`;
    // That of the listing itself has gone.
    const link = lstatSync(path, { throwIfNoEntry: false });
    if (link === undefined || STANDARD_STREAMS.includes(Number(name))) return [];
    const writes = (link.mode & constants.S_IWUSR) !== 0;
    return [{ descriptor: Number(name), target: readlinkSync(path), writes }];
  });
  const isNodes = ({ target, writes }: (typeof open)[number]) =>
    target.startsWith('anon_inode:') ||
    (target.startsWith('pipe:') &&
      open.some((other) => other.target === target && other.writes !== writes));
  const given = new Set(STANDARD_STREAMS);
  for (const each of open) if (!isNodes(each)) given.add(each.descriptor);
  return Array.from({ length: Math.max(...given) + 1 }, (_, at) => (given.has(at) ? at : 'ignore'));
}

import { join } from 'node:path';
import { refuse } from '../notices.js';

/** `root` is the folder of the runner's package. */
export function requireVersion(root: string, least: `${number}.${number}`): void {
  const { name, version }: Record<string, string> = require(join(root, 'package.json'));
  if (version.localeCompare(least, 'en', { numeric: true }) < 0) {
    refuse(`This needs ${name} ${least} or later, and ${root} has ${version}.`);
  }
}

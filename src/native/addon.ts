import { join } from 'node:path';
import { AddonMissingError, messageOf } from '../base/errors.js';

const PACKAGE_ROOT = join(__dirname, '..', '..');

/** Unlike `npm rebuild`, this works wherever the package lies, and with install scripts off. */
export const BUILD_ADVICE = `run \`npm run compile\` in ${PACKAGE_ROOT} (in a checkout of forkmark: \`npm run build\`)`;

/** The addon that was compiled here, or else the prebuilt one that fits. Throws if there is none. */
export const findAddon = (): string =>
  (require('node-gyp-build') as { resolve(root: string): string }).resolve(PACKAGE_ROOT);

const CHOOSING_VARIABLES = ['FORKMARK_ADDON', 'LIBC', 'npm_config_arch', 'npm_config_platform'];

let loaded: unknown;

/**
 * The native module, loaded on first use so that file readers and `doctor` work without it.
 * Each caller names the part of its exports that it uses. `FORKMARK_ADDON` selects another build.
 */
export function loadAddon<Part>(): Part {
  try {
    loaded ??= require(process.env.FORKMARK_ADDON || findAddon());
  } catch (cause) {
    const set = CHOOSING_VARIABLES.filter((name) => process.env[name]);
    const lines = [
      `forkmark's native addon could not be loaded: ${messageOf(cause).split('\n')[0]}`,
      ...set.map(
        (name) => `${name}=${process.env[name]} chose that file. Unset it if it is wrong.`,
      ),
      'If a prebuilt one is damaged, install forkmark again. If none fits, or an install from source ' +
        `skipped its script or failed, get a C++20 compiler, make and Python 3, and ${BUILD_ADVICE}.`,
    ];
    throw new AddonMissingError(lines.join('\n'), { cause });
  }
  return loaded as Part;
}

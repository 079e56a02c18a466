import { join } from 'node:path';
import { AddonMissingError, messageOf } from '../base/errors.js';

const PACKAGE_ROOT = join(__dirname, '..', '..');

/** Unlike `npm rebuild`, this works wherever the package lies, and with install scripts off. */
export const BUILD_ADVICE = `run \`npm run compile\` in ${PACKAGE_ROOT} (in a checkout of forkmark: \`npm run build\`)`;

/** The addon that was compiled here, or else the prebuilt one that fits. Throws if there is none. */
export const findAddon = (): string =>
  (require('node-gyp-build') as { resolve(root: string): string }).resolve(PACKAGE_ROOT);

let loaded: unknown;

/**
 * The native module, loaded on first use so that file readers and `doctor` work without it.
 * Each caller names the part of its exports that it uses. `FORKMARK_ADDON` selects another build.
 */
export function loadAddon<Part>(): Part {
  try {
    loaded ??= require(process.env.FORKMARK_ADDON || findAddon());
  } catch (cause) {
    throw new AddonMissingError(
      `forkmark's native addon could not be loaded: ${messageOf(cause).split('\n')[0]}\n` +
        'No prebuilt one fits, and the install skipped its script or could not compile. With a ' +
        `C++20 compiler, make and Python 3 at hand, ${BUILD_ADVICE}.`,
      { cause },
    );
  }
  return loaded as Part;
}

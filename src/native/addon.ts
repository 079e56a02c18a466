import { join } from 'node:path';
import { AddonMissingError, messageOf } from '../base/errors.js';

const PACKAGE_ROOT = join(__dirname, '..', '..');

/** Unlike `npm rebuild`, this works wherever the package lies, and with install scripts off. */
export const BUILD_ADVICE = `run \`npm run install\` in ${PACKAGE_ROOT} (in a checkout of forkmark: \`npm run build\`)`;

let loaded: unknown;

/**
 * The native module, loaded on first use so that file readers and `doctor` work without it.
 * Each caller names the part of its exports that it uses. `FORKMARK_ADDON` selects another build.
 */
export function loadAddon<Part>(): Part {
  const path =
    process.env.FORKMARK_ADDON || join(PACKAGE_ROOT, 'build', 'Release', 'forkmark.node');
  try {
    loaded ??= require(path);
  } catch (cause) {
    throw new AddonMissingError(
      `forkmark's native addon could not be loaded: ${messageOf(cause).split('\n')[0]}\n` +
        'The install skipped its script, as pnpm does, or could not compile. With a C++20 ' +
        `compiler, make and Python 3 at hand, ${BUILD_ADVICE}.`,
      { cause },
    );
  }
  return loaded as Part;
}

import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * A throw-away copy of the built package and its tests, in which 'forkmark' means the copy. It lies
 * inside the checkout, so that it finds node_modules. FORKMARK_ADDON must name the addon.
 */
export class DistCopy {
  constructor() {
    mkdirSync(join(ROOT, '.cache'), { recursive: true });
    this.folder = mkdtempSync(join(ROOT, '.cache/dist-'));
    for (const path of ['package.json', 'dist', 'test/support', 'test/model', 'test/exceptions'])
      cpSync(join(ROOT, path), this.pathOf(path), { recursive: true });
  }

  pathOf(path) {
    return join(this.folder, path);
  }

  /** Sets a file to `change` of its original text, whatever was done to it before. */
  rewrite(path, change) {
    writeFileSync(this.pathOf(path), change(readFileSync(join(ROOT, path), 'utf8')));
  }

  remove() {
    rmSync(this.folder, { recursive: true });
  }
}

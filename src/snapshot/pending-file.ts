import * as fs from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import { nativeSnapshot } from '../native/snapshot.js';
import { atExit } from './at-exit.js';

/** As for V8's own files: a heap holds secrets. */
const OWNER_ONLY = 0o600;
const O_TMPFILE = 0o20000000 | fs.constants.O_DIRECTORY;

/** Follows a link, and refuses to rename over a folder or a device. */
function destinationOf(path: string): string {
  const existing = fs.statSync(path, { throwIfNoEntry: false });
  if (path.endsWith('/') || path.endsWith(sep) || existing?.isDirectory())
    throw new Error('it names a folder');
  if (existing === undefined) return resolve(path);
  if (!existing.isFile()) throw new Error('it is not a regular file');
  return fs.realpathSync(path);
}

function openNameless(folder: string): number | null {
  try {
    if (!nativeSnapshot().canNameOpenFiles()) return null;
    return fs.openSync(folder, O_TMPFILE | fs.constants.O_RDWR, OWNER_ONLY);
  } catch {
    return null;
  }
}

/**
 * A file that appears whole or not at all. Where the file system allows, it has no name until then,
 * so that not even SIGKILL leaves a part of it behind.
 */
export class PendingFile {
  readonly fd: number;
  /** What a writer opens. In a clone it holds as long as `fd` does. */
  readonly writePath: string;
  private readonly destination: string;
  private readonly stagingPath: string;
  private readonly cancelAtExit: () => void;

  constructor(path: string) {
    this.destination = destinationOf(path);
    const folder = dirname(this.destination);
    fs.accessSync(folder, fs.constants.X_OK);
    this.stagingPath = join(folder, `.forkmark-${crypto.randomUUID()}.partial`);
    const nameless = openNameless(folder);
    this.fd = nameless ?? fs.openSync(this.stagingPath, 'wx+', OWNER_ONLY);
    this.writePath = nameless === null ? this.stagingPath : `/proc/self/fd/${nameless}`;
    this.cancelAtExit = atExit(() => fs.rmSync(this.stagingPath, { force: true }));
  }

  /** The last bytes written. */
  tail(length: number): string {
    const bytes = Buffer.alloc(length);
    const start = Math.max(0, fs.fstatSync(this.fd).size - length);
    return bytes.toString('latin1', 0, fs.readSync(this.fd, bytes, 0, length, start));
  }

  async commit(signal: AbortSignal): Promise<void> {
    await promisify(fs.fdatasync)(this.fd);
    signal.throwIfAborted();
    // A link cannot replace a file, and a rename can.
    if (this.writePath !== this.stagingPath) {
      nativeSnapshot().nameOpenFile(this.fd, this.stagingPath);
    }
    await fs.promises.rename(this.stagingPath, this.destination);
  }

  /** Discards the file unless it was committed. */
  async close(): Promise<void> {
    await promisify(fs.close)(this.fd);
    await fs.promises.rm(this.stagingPath, { force: true });
    this.cancelAtExit();
  }
}

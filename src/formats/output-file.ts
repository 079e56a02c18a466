import {
  accessSync,
  constants,
  lstatSync,
  mkdirSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { describe } from '../base/describe.js';
import { fileError, InvalidArgumentError, messageOf } from '../base/errors.js';
import { markTemporary } from '../process/scratch.js';

/** Makes the file's folder, and fails now rather than after an hour of trials. */
export function checkWritable(path: string): void {
  try {
    if (path === '') throw new Error('the name is empty');
    mkdirSync(dirname(path), { recursive: true });
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    accessSync(existing ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw new InvalidArgumentError(`Cannot write ${describe(path)}: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

/** Whoever reads the file, at whatever moment the writer dies, finds the old text or the new. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  const removeDraft = markTemporary(draft);
  try {
    // A rename would put a plain file in the place of a link, a pipe or a device.
    const inPlace = lstatSync(path, { throwIfNoEntry: false })?.isFile() === false;
    writeFileSync(inPlace ? path : draft, text);
    if (!inPlace) renameSync(draft, path);
  } catch (cause) {
    throw fileError(`write ${describe(path)}`, cause);
  } finally {
    removeDraft();
  }
}

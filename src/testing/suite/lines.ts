import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { orElse } from '../../base/errors.js';

/** Calls `hear` with each line of JSON. The writer's death is the caller's to notice. */
export function readJsonLines<Message>(input: Readable, hear: (message: Message) => void): void {
  createInterface({ input })
    .on('error', () => {})
    .on('line', (line) => {
      // A writer that is killed may leave half a line.
      const message = orElse<Message | undefined>(undefined, () => JSON.parse(line));
      if (message !== undefined) hear(message);
    });
}

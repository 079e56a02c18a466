import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { orElse } from '../../../base/errors.js';

/** The files of the code that this thread has loaded. Null if Node has no inspector to tell. */
export function loadedSources(): string[] | null {
  // Only V8 knows of ES modules, and it forgets a CommonJS script of which no function is left.
  const paths = Object.keys(require.cache);
  try {
    const { Session }: typeof import('node:inspector') = require('node:inspector');
    const session = new Session();
    session.connect();
    session.on('Debugger.scriptParsed', ({ params: { url } }) => {
      if (url.startsWith('file:///')) paths.push(orElse(url, () => fileURLToPath(url)));
      else if (isAbsolute(url)) paths.push(url);
    });
    session.post('Debugger.enable');
    session.disconnect();
    return paths;
  } catch {
    return null;
  }
}

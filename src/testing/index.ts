export { BufferChangedError, type Leak, LeakError } from './errors.js';
export { assertNoLeaks, type LeakCheck, type LeakOptions } from './no-leaks.js';
export type { Track } from './tracker.js';
export { assertUnchanged } from './unchanged.js';

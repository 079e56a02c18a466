export type { TraceEvent, TraceHandler, TraceScript } from './trace-event.js';

export type { TraceEvent, TraceHandler, TraceScript } from './script/trace-event.js';

// A small Lisp in a forkmark heap. Its source is src/workloads/lisp: start at interpreter.ts.
export { createLisp } from '../../dist/workloads/lisp/interpreter.js';

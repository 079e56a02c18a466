// A small Lisp in a forkmark heap. Its source is src/bench/workloads/lisp: start at interpreter.ts.
export { createLisp } from '../../dist/bench/workloads/lisp/interpreter.js';

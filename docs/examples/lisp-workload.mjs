// The same as `forkmark bench --workload lisp`. Its source is src/bench/workloads/lisp/workload.ts.
export { lisp as default } from '../../dist/bench/workloads/lisp/workload.js';

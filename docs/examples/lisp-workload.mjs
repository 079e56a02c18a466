// The same as `forkmark bench --workload lisp`. Its source is src/workloads/lisp/workload.ts.
export { lisp as default } from '../../dist/workloads/lisp/workload.js';

// forkmark bench --workload ./lisp-workload.mjs --live 64MiB
// Keeps a table of lists. An operation has a Lisp program scramble one of them and sort it again.
import { defineWorkload } from 'forkmark';
import { createLisp } from './lisp.mjs';

const PROGRAM = `
  (define map (lambda (f list)
    (if list (cons (f (car list)) (map f (cdr list))) ())))
  (define insert (lambda (x list)
    (if (if list (< (car list) x) ())
        (cons (car list) (insert x (cdr list)))
        (cons x list))))
  (define sort (lambda (list)
    (if list (insert (car list) (sort (cdr list))) ())))
  (define scramble (lambda (list salt)
    (sort (map (lambda (x) (mod (+ (* x 31) salt) 1009)) list))))`;

export default defineWorkload({
  name: 'lisp',
  defaultLive: '16MiB',
  parameters: { length: { default: 8, min: 1, max: 200, integer: true, unit: 'numbers a list' } },
  setup({ heap, liveBytes, random, parameters: { length } }) {
    const { arrays } = heap;
    const lisp = createLisp(heap);
    lisp.run(PROGRAM);

    // An element is a pair and a number, of 16 bytes each.
    const rows = Math.ceil(liveBytes / (32 * length + 4));
    const table = heap.root(arrays.alloc(rows)).ref;
    const anyNumber = () => lisp.number(random.int(1009));
    for (let row = 0; row < rows; row++) {
      arrays.set(table, row, lisp.listOf(Array.from({ length }, anyNumber)));
    }

    return {
      operation() {
        const row = random.int(rows);
        arrays.set(table, row, lisp.apply('scramble', arrays.get(table, row), anyNumber()));
      },
      checksum() {
        let hash = 0;
        for (let row = 0; row < rows; row++) {
          for (const value of lisp.numbersIn(arrays.get(table, row)))
            hash = (hash * 31 + value) | 0;
        }
        return hash;
      },
    };
  },
});

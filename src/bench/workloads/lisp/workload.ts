// Keeps a vector of lists. An operation has a Lisp program scramble one of them and sort it again.
import { mix } from '../checksum.js';
import { defineWorkload, type WorkloadInput } from '../workload.js';
import { createLisp } from './interpreter.js';

const MODULUS = 1009;
/** Only these first rows bear notes, since a weak map's entries lie outside the live size. */
const NOTED_ROWS = 1024;

// A list's note is the salt that made it. It goes into the next salt, so the checksum shows a loss.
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
    (sort (map (lambda (x) (mod (+ (* x 31) salt) ${MODULUS})) list))))
  (define with-note (lambda (list salt)
    (note! (scramble list (if (note list) (+ (note list) salt) salt)) salt)))
  (define step (lambda (row salt)
    (vector-set! rows row
      ((if (< row ${NOTED_ROWS}) with-note scramble) (vector-ref rows row) salt))))`;

/** An element is a pair of 16 bytes, which holds its number. A row adds a slot of the vector. */
function rowCount({ liveBytes, parameters }: WorkloadInput<'length'>): number {
  return Math.ceil(liveBytes / (16 * parameters.length + 4));
}

function drawRow({ random, parameters }: WorkloadInput<'length'>): number[] {
  return Array.from({ length: parameters.length }, () => random.int(MODULUS));
}

export const lisp = defineWorkload({
  name: 'lisp',
  defaultLive: '16MiB',
  parameters: { length: { default: 8, min: 1, max: 200, integer: true, unit: 'numbers a list' } },
  setup(input) {
    const { heap, random } = input;
    const { run, apply, number, listOf, numbersIn } = createLisp(heap);
    const count = rowCount(input);
    const rows = run(`${PROGRAM} (define rows (make-vector ${count} ())) rows`);
    for (let row = 0; row < count; row++) {
      heap.arrays.set(rows, row, listOf(drawRow(input).map(number)));
    }
    return {
      operation() {
        apply('step', number(random.int(count)), number(random.int(MODULUS)));
      },
      checksum() {
        let hash = 0;
        for (let row = 0; row < count; row++) {
          for (const value of numbersIn(heap.arrays.get(rows, row))) hash = mix(hash, value);
        }
        return hash >>> 0;
      },
    };
  },
  expectedChecksum(input) {
    const { random, operations, parameters } = input;
    const { length } = parameters;
    const count = rowCount(input);
    const numbers = new Uint16Array(count * length).map(() => random.int(MODULUS));
    const notes = new Uint16Array(NOTED_ROWS);
    for (let i = 0; i < operations; i++) {
      const row = random.int(count);
      const salt = random.int(MODULUS);
      const added = salt + (row < NOTED_ROWS ? notes[row] : 0);
      if (row < NOTED_ROWS) notes[row] = salt;
      const list = numbers.subarray(row * length, (row + 1) * length);
      list.set(list.map((x) => (x * 31 + added) % MODULUS).sort());
    }
    return numbers.reduce((hash, value) => mix(hash, value), 0) >>> 0;
  },
});

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Heap, runBench } from 'forkmark';
import { createLisp } from '../../../docs/examples/lisp.mjs';
import lispWorkload from '../../../docs/examples/lisp-workload.mjs';
import { drive } from './drive.mjs';

const example = (name) => fileURLToPath(new URL(`../../../docs/examples/${name}`, import.meta.url));

describe('the Lisp example', () => {
  it('computes with closures while every safepoint collects', () => {
    const heap = new Heap({ collector: 'stw', limit: '4MiB', stress: true });
    try {
      const lisp = createLisp(heap);
      const result = lisp.run(`
        (define factorial (lambda (n) (if (< n 1) 1 (* n (factorial (+ n -1))))))
        (define adder (lambda (a) (lambda (b) (+ a b))))
        (cons (factorial 5) (cons ((adder (+ 1 2)) (* 2 2)) (quote (8 9))))`);
      assert.deepEqual(lisp.numbersIn(result), [120, 7, 8, 9]);
      assert.throws(() => lisp.run('(cons 1 (car 2))'), { code: 'ERR_INVALID_REF' });
      assert.throws(() => lisp.run('(cons 1'), SyntaxError);
      assert.throws(() => lisp.run('(cons 1 "a)'), /Unclosed string/);
      assert.throws(() => lisp.apply('cons'), /cons was given 0 arguments, and takes 2/);
      assert.equal(heap.stack.height, 0);
    } finally {
      heap.close();
    }
  });

  const PROGRAMS = {
    'boxes what is no small integer': [
      '(cons (+ 536870911 1) (cons (+ -536870912 -1) (cons (* 0.5 3) ())))',
      [2 ** 29, -(2 ** 29) - 1, 1.5],
    ],
    'fills and copies vectors': [
      `(define v (make-vector 4 0.5)) (vector-set! v 2 7) (define v (subvector v 1 2))
       (cons (vector-ref v 0) (cons (vector-ref v 1) ()))`,
      [0.5, 7],
    ],
    'compares strings, and keys of tables, by their text': [
      `(define table (make-table)) (table-set! table "a (b)" (text-length "λ x"))
       (cons (table-ref table "a (b)") (cons (if (text=? "a" "a") (if (text=? "a" "b") 0 1) 0)
         (cons (+ (text-hash "a") (* -1 (text-hash "a"))) (table-ref table "b"))))`,
      [3, 1, 0],
    ],
    'keeps a note while its object lives': [
      '(define x (note! (cons 1 ()) (watch! (cons 2 ()) 9))) (cons (car (note x)) (deaths))',
      [2],
    ],
    'tells of the death of an object that only its own note leads to': [
      '(define x (watch! (cons 1 ()) 9)) (note! x (cons x ())) (define x ()) (deaths)',
      [9],
    ],
  };
  for (const [what, [program, expected]] of Object.entries(PROGRAMS)) {
    it(what, () => {
      const heap = new Heap({ collector: 'stw', limit: '4MiB', stress: true });
      try {
        const lisp = createLisp(heap);
        assert.deepEqual(lisp.numbersIn(lisp.run(program)), expected);
      } finally {
        heap.close();
      }
    });
  }

  it('roots all that its workload uses', async () => {
    const trial = { liveBytes: 64, operations: 3, parameters: { length: 4 } };
    const stressed = await drive(lispWorkload, trial, { stress: true, verify: true });
    assert.equal(stressed.checksum, (await drive(lispWorkload, trial)).checksum);
  });

  it('runs as a workload file, with one checksum across collectors', async () => {
    const { trials, failures } = await runBench({
      workloads: [example('lisp-workload.mjs')],
      collectors: 'stw,snapshot,barrier',
      live: '512KiB',
      rates: 'max',
      trials: 1,
      cycles: 1,
      verify: true,
    });
    assert.deepEqual(failures, []);
    assert.equal(trials.length, 3);
    assert.equal(new Set(trials.map((trial) => trial.checksum)).size, 1);
  }).timeout(300_000);
});

describe('the cache server example', () => {
  it('serves right pages while it evicts and collects', async () => {
    const server = spawn(process.execPath, [example('cache-server.mjs'), '0', '1'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const closed = once(server, 'close');
    try {
      const [origin] = await once(createInterface({ input: server.stdout }), 'line');
      async function visit(path) {
        const response = await fetch(origin + path);
        assert.equal(await response.text(), `This is ${path}\n`.repeat(200));
        return response.headers.get('x-cache');
      }
      assert.equal(await visit('/hot'), 'miss');
      assert.equal(await visit('/cold'), 'miss');
      for (let page = 0; page < 150; page++) {
        await visit(`/${page}/${'x'.repeat(200)}`);
        if (page % 10 === 0) assert.equal(await visit('/hot'), 'hit');
      }
      assert.equal(await visit('/cold'), 'miss');
      const stats = await (await fetch(`${origin}/stats`)).json();
      assert.ok(stats.cycles > 0 && stats.pages < 30, JSON.stringify(stats));
    } finally {
      server.kill();
      await closed;
    }
  });
});

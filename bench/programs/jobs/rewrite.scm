;; Threads that rewrite a large set of expressions. Each has a weak table of notes on its
;; expressions, and all share the weak table of symbols.
(use-modules (ice-9 match) (ice-9 threads) (srfi srfi-1))

(define size (string->number (cadr (command-line))))
(define thread-count 2)

(define (variable n) (string->symbol (string-append "x" (number->string n))))

(define (expression depth state)
  (cond ((positive? depth)
         (list (if (zero? (random 2 state)) '+ '*)
               (expression (- depth 1) state)
               (expression (random depth state) state)))
        ((zero? (random 4 state)) (variable (random 50000 state)))
        (else (random 9 state))))

(define (simplify term)
  (match term
    ((operator left right)
     (match (list operator (simplify left) (simplify right))
       ((or ('+ 0 x) ('+ x 0) ('* 1 x) ('* x 1)) x)
       (other other)))
    (_ term)))

(define (weight term)
  (match term
    ((_ left right) (+ 1 (weight left) (weight right)))
    ((? symbol?) (string-length (symbol->string term)))
    (_ term)))

(define (first-symbol term)
  (match term
    ((_ left right) (or (first-symbol left) (first-symbol right)))
    (_ (and (symbol? term) term))))

(define (work seed)
  (define state (seed->random-state seed))
  (define count (quotient size thread-count))
  (define notes (make-weak-key-hash-table))
  (define (fresh)
    (let ((term (cons 'define (simplify (expression 8 state)))))
      (hashq-set! notes term (weight (cdr term)))
      term))
  (define terms (list->vector (list-tabulate count (lambda (_) (fresh)))))
  (let loop ((step 0) (sum 0))
    (if (= step count)
        sum
        (let* ((i (random count state))
               (old (vector-ref terms i))
               (name (first-symbol (cdr old))))
          (when (and name (not (eq? name (string->symbol (symbol->string name)))))
            (error "two symbols have one name" name))
          (vector-set! terms i (fresh))
          (loop (+ step 1) (modulo (+ (* sum 31) (hashq-ref notes old)) 1000000007))))))

(define threads
  (map (lambda (seed) (call-with-new-thread (lambda () (work seed)))) (iota thread-count)))
;; A thread that failed gives no number, and so fails the program here.
(for-each (lambda (thread) (format #t "~a~%" (number->string (join-thread thread)))) threads)

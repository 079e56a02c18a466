;; Compiles modules of Guile's own library, as its build does, and prints a sum of each one's code.
(use-modules (rnrs bytevectors) (srfi srfi-1) (system base compile))

(define modules
  '("ice-9/q" "ice-9/streams" "ice-9/getopt-long" "ice-9/pretty-print" "ice-9/ftw" "ice-9/format"))

(for-each
 (lambda (module)
   (let ((code (call-with-input-file (%search-load-path module)
                 (lambda (port) (read-and-compile port #:to 'bytecode #:warning-level 0)))))
     (format #t "~a ~a ~a~%" module (bytevector-length code)
             (fold (lambda (byte sum) (modulo (+ (* sum 31) byte) 1000000007))
                   0 (bytevector->u8-list code)))))
 (take modules (string->number (cadr (command-line)))))

// Finalizers do not run under process.exit(), and a clone that nobody reaps stays a zombie wherever
// process 1 does not reap either, as in many containers.

const pending = new Set<() => void>();

function runPending(): void {
  for (const cleanUp of pending) cleanUp();
}

/** Calls `cleanUp` when this thread exits, unless the returned function is called first. */
export function atExit(cleanUp: () => void): () => void {
  if (pending.size === 0) process.on('exit', runPending);
  pending.add(cleanUp);
  return () => {
    if (pending.delete(cleanUp) && pending.size === 0) process.off('exit', runPending);
  };
}

import { snapshot } from 'forkmark';

/** Call inside `describe`: gives a `capture(...buffers)` whose snapshots end with each test. */
export function capturing() {
  const held = [];
  afterEach(() => {
    for (const snap of held.splice(0)) snap.release();
  });
  return (...buffers) => {
    held.push(snapshot.capture({ buffers }));
    return held.at(-1);
  };
}

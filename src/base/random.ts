/** A seeded stream of random numbers. Calling it gives a number in [0, 1), like `Math.random`. */
export interface Random {
  (): number;
  /** An integer from 0 up to but not including `bound`, which is at most 2^31. Never allocates. */
  int(bound: number): number;
}

const TWO_TO_THE_32 = 2 ** 32;

/** The "small fast counting" generator, sfc32. Equal seeds give equal streams on every machine. */
export function createRandom(seed: number): Random {
  // In a typed array, so that no state word is ever boxed.
  const state = Int32Array.of(0x2545f491, seed, seed / TWO_TO_THE_32, 1);

  function step(): number {
    const b = state[1];
    const c = state[2];
    const word = (state[0] + b + state[3]) | 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + word;
    state[3]++;
    return word;
  }

  // Neighbouring seeds start alike, and part within a dozen steps.
  for (let i = 0; i < 16; i++) step();

  return Object.assign(() => (step() >>> 0) / TWO_TO_THE_32, {
    int: (bound: number) => (((step() >>> 0) / TWO_TO_THE_32) * bound) | 0,
  });
}

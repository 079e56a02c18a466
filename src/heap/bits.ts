// Bitmaps of 32-bit words. JavaScript takes shift counts modulo 32, so `1 << bit` needs no mask.

export function hasBit(bitmap: Int32Array, bit: number): boolean {
  return (bitmap[bit >>> 5] & (1 << bit)) !== 0;
}

export function countBits(word: number): number {
  const pairs = (word - ((word >>> 1) & 0x55555555)) | 0;
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

/** Returns the index of the lowest set bit. The word must not be 0. */
export function lowestBit(word: number): number {
  return 31 - Math.clz32(word & (-word | 0));
}

/** The first bit in [from, end) that is set, or with `invert` of -1 clear; `end` if none is. */
export function findBit(bitmap: Int32Array, from: number, end: number, invert: 0 | -1 = 0): number {
  for (let bit = from; bit < end; bit = (bit | 31) + 1) {
    const word = (bitmap[bit >>> 5] ^ invert) >> bit;
    if (word !== 0) return Math.min(bit + lowestBit(word), end);
  }
  return end;
}

export function setBits(bitmap: Int32Array, from: number, end: number): void {
  for (let bit = from; bit < end; bit = (bit | 31) + 1) {
    const count = Math.min(32 - (bit & 31), end - bit);
    bitmap[bit >>> 5] |= (-1 >>> (32 - count)) << bit;
  }
}

const numberBits = new Float64Array(1);
const numberHalves = new Uint16Array(numberBits.buffer);

function absorb(hash: number, unit: number): number {
  const product = Math.imul(hash ^ unit, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** Hashes bytes to 30 bits, as `hashKey` does a key. */
export function hashBytes(bytes: Uint8Array, start: number, end: number, seed: number): number {
  let hash = seed;
  for (let at = start; at < end; at++) hash = absorb(hash, bytes[at]);
  return absorb(absorb(hash, end - start), 0) & 0x3fffffff;
}

/** Hashes a key to 30 bits, a small integer for V8. Keys that a Map takes as equal hash alike. */
export function hashKey(key: string | number, seed: number): number {
  let hash = seed;
  if (typeof key === 'string') {
    for (let i = 0; i < key.length; i++) hash = absorb(hash, key.charCodeAt(i));
    hash = absorb(hash, key.length);
  } else if (!Number.isNaN(key)) {
    numberBits[0] = key + 0; // -0 becomes 0.
    for (let i = 0; i < numberHalves.length; i++) hash = absorb(hash, numberHalves[i]);
  }
  return absorb(hash, 0) & 0x3fffffff;
}

import { mix } from './tree-model.js';

export { mix };

export function mixBytes(hash: number, bytes: Uint8Array): number {
  let mixed = mix(hash, bytes.length);
  for (let i = 0; i < bytes.length; i++) mixed = mix(mixed, bytes[i]);
  return mixed;
}

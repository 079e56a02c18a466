// One seed of `npm run test:soak`, for libgc.so.1.
import { createHash } from 'node:crypto';
import { compileInto, fallbacksOf, MODES } from '../support/programs.mjs';
import { FEATURES, passModel } from './run.mjs';

const STEPS = 12_000;

/**
 * Runs the model in every mode. The seed chooses about two features in three, since one feature can
 * hide a fault of another: a mark in place, say, does what a clone would have got wrong.
 */
export function soakLibgc({ seed }) {
  compileInto('soak');
  const dice = createHash('sha256').update(String(seed)).digest();
  const features = Object.keys(FEATURES).filter((_, i) => dice[i] % 3 > 0);
  const markers = dice.at(-1) % 2 ? 1 : 16;
  const modes = Object.keys(MODES);
  const cycles = modes.flatMap(
    (mode) => passModel({ seed, mode, features, markers, steps: STEPS }).cycles,
  );
  return {
    steps: STEPS * modes.length,
    cycles: cycles.length,
    fallbacks: fallbacksOf(cycles).length,
  };
}

// Decides which tick throws. A scene is played again and again, and each time the first tick that
// has not yet thrown in such a situation does so.
import { readFileSync, writeSync } from 'node:fs';

const SITES = JSON.parse(readFileSync(new URL('sites.json', import.meta.url), 'utf8'));
/** These steps mean something else in each scene, so they are struck in each. */
const STATE_MACHINE = /^collect\/(defined\/)?cycle\.js/;
/** These neither call the addon nor look at the collector, so several can share out their sites. */
const COMMON =
  /^(heap\/(?!memory|space|trimmer)|collect\/(forecast|pacer|policy|reserve|verifier|waiters))/;
const HUNG_AFTER_MS = 60_000;

class Struck extends RangeError {}

export const isStrike = (thrown) => thrown instanceof Struck;

class Striker {
  /** What threw in this play, if anything has. */
  strike = null;
  /** The heap's phase when the step in hand began; null between steps, when nothing throws. */
  phase = null;
  /** False in a turn of the event loop. */
  calledByProgram = false;

  #tried = new Set();
  /** Strikes after which a `catch` or a `finally` failed too. Each is tried again without that. */
  #handled = new Set();
  #hits = new Int32Array(SITES.length);
  #lastPhases = SITES.map(() => '');
  #ticks = 0;
  #deadlineMs = Infinity;
  #overflowing = false;
  #leftToOthers = SITES.map(() => false);

  takeShare({ index, count }) {
    this.#leftToOthers = SITES.map((site, i) => COMMON.test(site) && i % count !== index);
  }

  beginPlay(scene) {
    this.scene = scene;
    this.strike = null;
    this.#hits.fill(0);
    this.#lastPhases.fill('');
    this.#deadlineMs = Date.now() + HUNG_AFTER_MS;
  }

  endStep() {
    this.phase = null;
    this.#overflowing = false;
  }

  tick(index) {
    if (++this.#ticks % 4096 === 0 && Date.now() > this.#deadlineMs) throw new Error('It hangs.');
    if (this.phase === null) return;
    if (this.#overflowing) {
      this.#handled.add(this.strike.situation);
      throw new Struck(SITES[index]);
    }
    if (this.strike !== null) return;
    // Not every collector that shares has this phase.
    if (this.#leftToOthers[index] && this.phase !== 'preparing') return;
    const site = SITES[index];
    const hit = ++this.#hits[index];
    if (this.#lastPhases[index] !== this.phase) {
      this.#lastPhases[index] = this.phase;
      const scene = STATE_MACHINE.test(site) ? ` of '${this.scene}'` : '';
      this.#offer(site, `first hit while ${this.phase}${scene}`, this.calledByProgram);
    }
    if (hit === 2 || hit === 7) this.#offer(site, `hit ${hit}`, false);
  }

  /** If the stack `staysFull`, every later tick of the step throws too. */
  #offer(site, when, staysFull) {
    const situation = `${site}, ${when}`;
    const isNew = !this.#tried.has(situation);
    if (!isNew && !this.#handled.delete(situation)) return;
    this.#tried.add(situation);
    this.#overflowing = isNew && staysFull;
    const name = `${situation}${this.#overflowing ? ', and all that follow' : ''}`;
    this.strike = { situation, name, when };
    // Now, so that a hang or a crash leaves it behind.
    writeSync(1, `strike ${name}\n`);
    throw new Struck(site);
  }
}

export const striker = new Striker();
globalThis.$tick = (index) => striker.tick(index);

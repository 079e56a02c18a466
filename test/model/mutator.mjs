// A random program. Most of its data hangs from shelves, which are rooted arrays; it fills and
// clears their slots to keep the live bytes near a target.
import { Factory, oneOf } from './factory.mjs';
import { ArrayNode, SMALL_INTS } from './nodes.mjs';

const SHELVES = [40, 700, 9000];
const MOST_WEAKS = 400;
const MOST_ROOTS = 60;
const MOST_TABLES = 3;

/** How often each method is the next step. None of them is a safepoint. */
export const MUTATIONS = {
  grow: 10,
  litter: 4,
  scribble: 8,
  link: 8,
  steal: 12,
  shuffleRoots: 4,
  shuffleStack: 4,
  orphan: 5,
  addWeak: 1,
  revive: 5,
  storeInt: 2,
  overwriteMany: 3,
  annotate: 5,
  stealNote: 5,
  watch: 2,
};

export class Mutator {
  /** An estimate, which each audit corrects. */
  liveBytes = 0;
  /** The shelves' slots that are in use. */
  places = [];
  /** Some weak refs, which may lead to keys of weak maps. */
  keys = new Array(60).fill(undefined);

  constructor(model, random, scenario) {
    Object.assign(this, { model, random, targetBytes: scenario.liveBytes });
    this.factory = new Factory(model.heap, random, scenario);
    this.shelves = SHELVES.map((length) => new ArrayNode(model.heap, length));
    for (const shelf of this.shelves) model.addRoot(shelf);
  }

  /** Walks from a root or a local, as a program must, and checks what it passes. */
  find(wanted = () => true) {
    const { model, random } = this;
    for (let walks = 0; walks < 4; walks++) {
      const place = oneOf(random, this.places);
      const starts = [oneOf(random, model.locals), oneOf(random, model.stack)];
      starts.push(oneOf(random, model.roots).node);
      let node = starts[random.int(8)] ?? place?.shelf.edges.get(place.slot);
      if (node === undefined || this.shelves.includes(node)) continue;
      node.checkAlive();
      while (node.edges.size > 0 && random.int(3) > 0) {
        const slot = oneOf(random, [...node.edges.keys()]);
        node.checkSlot(slot);
        node = node.edges.get(slot);
        node.checkAlive();
      }
      if (wanted(node)) return model.hold(node);
    }
    return undefined;
  }

  /** Often the first or the last, where a marker's bounds would be wrong. */
  slotOf({ slots }) {
    return [0, slots - 1][this.random.int(5)] ?? this.random.int(slots);
  }

  fresh() {
    const node = this.model.hold(this.factory.node());
    node.check();
    node.scribble(this.random);
    return node;
  }

  /** A tree of new objects. Returns its top. */
  tree(count) {
    const top = this.model.hold(new ArrayNode(this.model.heap, 1 + this.random.int(6)));
    const parents = [top];
    for (let i = 0; i < count; i++) {
      const [parent, node] = [oneOf(this.random, parents), this.fresh()];
      parent.link(this.slotOf(parent), node);
      if (node.slots > 0) parents.push(node);
    }
    return top;
  }

  shelve(node) {
    const shelf = oneOf(this.random, this.shelves);
    const slot = this.slotOf(shelf);
    const wasEmpty = !shelf.edges.has(slot);
    shelf.link(slot, node);
    if (wasEmpty) this.places.push({ shelf, slot });
  }

  /** Clears about this share of the shelves. */
  shed(share) {
    for (let left = Math.ceil(this.places.length * share); left > 0; left--) {
      const [{ shelf, slot }] = this.places.splice(this.random.int(this.places.length), 1);
      shelf.link(slot, undefined);
      this.liveBytes -= this.liveBytes / (this.places.length + 1);
    }
  }

  grow() {
    const first = this.model.locals.length;
    this.shelve(this.tree(this.random.int(24)));
    for (const node of this.model.locals.slice(first)) this.liveBytes += node.sizeBytes;
    if (this.liveBytes > this.targetBytes) this.shed(0.002);
  }

  litter() {
    this.factory.litter(this.random.int(1000));
  }

  scribble() {
    this.find()?.scribble(this.random);
  }

  link() {
    const node = this.find(({ slots }) => slots > 0);
    node?.link(this.slotOf(node), this.random.int(4) > 0 ? this.find() : undefined);
  }

  /** Puts a node where the marker may already have been, or will never look. */
  hide(node) {
    const dice = this.random.int(8);
    if (dice === 0) this.model.addRoot(node);
    else if (dice === 1) this.model.push(node);
    else if (dice === 2) this.shelve(node);
    else {
      const holder = dice < 5 ? this.tree(0) : this.find(({ slots }) => slots > 0);
      holder?.link(this.slotOf(holder), node);
      if (dice < 5) this.shelve(holder);
    }
  }

  /** Moves what is often the only ref to an object. */
  steal() {
    const parent = this.find(({ edges }) => edges.size > 0);
    if (parent === undefined) return;
    const [slot, child] = oneOf(this.random, [...parent.edges]);
    parent.link(slot, undefined);
    this.hide(this.model.hold(child));
  }

  shuffleRoots() {
    const { model, random } = this;
    const spare = model.roots.length - SHELVES.length;
    if (spare === 0) return model.addRoot(this.tree(3));
    const index = SHELVES.length + random.int(spare);
    const { node } = model.roots[index];
    if (random.int(MOST_ROOTS) < spare) model.dropRoot(index);
    else model.setRoot(index, this.tree(3));
    return node && this.hide(model.hold(node));
  }

  shuffleStack() {
    const { model, random } = this;
    if (random.int(MOST_ROOTS) >= model.stack.length) return model.push(this.tree(3));
    const index = random.int(model.stack.length);
    const node = model.stack[index];
    const other = this.tree(3);
    if (random.int(2) === 0) {
      model.setSlot(index, other);
    } else {
      // A push has no barrier of its own.
      model.truncate(index);
      model.push(other);
    }
    return this.hide(model.hold(node));
  }

  addWeak(node = this.find()) {
    const { model } = this;
    if (node) model.addWeak(node);
    if (model.weaks.length > MOST_WEAKS) model.dropWeak(this.random.int(MOST_WEAKS));
  }

  /** A tree that only a weak ref leads to. */
  orphan() {
    this.addWeak(this.tree(4));
  }

  /** Asks a few weak refs, most often young ones, whose objects may not be condemned yet. */
  revive() {
    const { model, random } = this;
    for (let left = 1 + random.int(2) * random.int(8); left > 0; left--) {
      const entry = model.weaks.at(-1 - random.int(model.weaks.length >> random.int(6)));
      const node = entry && model.deref(entry);
      node?.check();
      if (node && random.int(2) === 0) this.hide(node);
    }
  }

  storeInt() {
    this.hide(oneOf(this.random, SMALL_INTS));
  }

  /** Fills or copies over part of an array, and moves what was there elsewhere. */
  overwriteMany() {
    const { model, random } = this;
    const isArray = (node) => node instanceof ArrayNode && node.slots > 0;
    const array = this.find((node) => isArray(node) && node.edges.size > 0);
    if (array === undefined) return;
    const [start, child] = oneOf(random, [...array.edges]);
    const source = this.find(isArray) ?? array;
    const count = 1 + random.int(Math.min(array.slots - start, source.slots, 20));
    if (random.int(2) === 0) array.fill(this.find(), start, count);
    else array.copyFrom(source, random.int(source.slots - count + 1), start, count);
    this.hide(model.hold(child));
  }

  /** A chain of weak-map entries, in which each value leads to the next key. */
  annotate() {
    const { model, random } = this;
    if (random.int(40) === 0 && model.tables.length > 0) model.dropTable(0);
    if (model.tables.length < MOST_TABLES) model.addTable();
    let key = (random.int(3) > 0 && this.find()) || this.fresh();
    // So that the key may come back in the middle of a mark.
    if (random.int(2) === 0) this.addWeak(key);
    const entries = Array.from({ length: 1 + random.int(4) }, () => {
      const entry = [key, this.tree(1)];
      key = oneOf(random, [entry[1], ...entry[1].edges.values()]);
      return entry;
    });
    for (const entry of entries.reverse()) model.enter(oneOf(random, model.tables), ...entry);
    this.keys[random.int(this.keys.length)] = model.weaks.at(-1);
  }

  /** Takes a value out of a weak map, and often leaves the map with no trace of it. */
  stealNote() {
    const { model, random } = this;
    const entry = oneOf(random, this.keys);
    const hasNote = (node) => model.tables.some(({ entries }) => entries.has(node));
    const key = model.weaks.includes(entry) ? model.deref(entry) : this.find(hasNote);
    for (const table of key ? model.tables : []) {
      const value = model.lookUp(table, key);
      if (value === undefined) continue;
      model.hold(value).check();
      const dice = random.int(3);
      if (dice < 2) model.enter(table, key, dice === 0 ? this.tree(0) : undefined);
      this.hide(value);
    }
  }

  watch() {
    const { model, random } = this;
    model.register(this.find() ?? this.fresh());
    if (random.int(4) === 0) model.unregister(oneOf(random, model.mortals));
  }

  save() {
    const { places, liveBytes } = this;
    const saved = [...places];
    return () => Object.assign(this, { places: [...saved], liveBytes });
  }

  /** More stores than the barrier's log has slots. */
  flood() {
    const node = this.find(({ edges }) => edges.size > 0);
    const [[slot, child] = []] = node?.edges ?? [];
    for (let i = 0; child && i < 20_000; i++) node.store(slot, child.ref);
  }
}

// Makes objects of random kinds and sizes.
import {
  ArrayNode,
  BytesNode,
  defineShape,
  MapNode,
  NumbersNode,
  RecordNode,
  StringNode,
} from './nodes.mjs';

const TYPES = ['ref', 'i32', 'u32', 'f64'];
/** On each side of: a payload's header, the largest size class, one block, and two. */
const EDGE_BYTES = [1020, 1024, 16_384, 32_768, 65_536].flatMap((n) => [n - 1, n, n + 1]);
const LETTERS = ['a', 'é', '語', '\ud800'];

export const oneOf = (random, items) => items[random.int(items.length)];

/** The number's low bits pick the types, so any 16 shapes in a row have every mix of them. */
function fieldTypes(random, number) {
  const mix = TYPES.filter((_, bit) => ((number + 15) >> bit) & 1);
  if (mix.length === 0) return [];
  const extra = random.int(number % 37 === 36 ? 1021 : oneOf(random, [1, 4, 12, 40]));
  const types = Array.from({ length: extra }, () => oneOf(random, mix));
  for (const type of mix) types.splice(random.int(types.length + 1), 0, type);
  return types;
}

export class Factory {
  shapes = [];
  /** The least that the allocation in hand needs. */
  askedBytes = 0;

  constructor(heap, random, { shapes, largestBytes }) {
    Object.assign(this, { heap, random, shapeCount: shapes, largestBytes });
  }

  /** Shapes are defined as they are first wanted, and so also in the middle of cycles. */
  shape() {
    const { shapes, random } = this;
    if (shapes.length < this.shapeCount && (shapes.length === 0 || random.int(20) === 0)) {
      const number = shapes.length;
      shapes.push(defineShape(this.heap, `Shape${number}`, fieldTypes(random, number)));
      return shapes[number];
    }
    return oneOf(random, shapes);
  }

  sizeBytes() {
    const { random } = this;
    const dice = random.int(100);
    if (dice < 65) return random.int(200);
    if (dice < 88) return random.int(6000);
    if (dice < 96) return oneOf(random, EDGE_BYTES);
    return random.int(this.largestBytes >> random.int(6));
  }

  node() {
    const { heap, random } = this;
    const dice = random.int(20);
    this.askedBytes = dice < 14 ? 0 : this.sizeBytes();
    if (dice < 1) return new MapNode(heap);
    if (dice < 14) return new RecordNode(this.shape());
    if (dice < 17) return new ArrayNode(heap, this.askedBytes >> 2);
    if (dice < 19 && random.int(4) === 0) return new NumbersNode(heap, this.askedBytes >> 3);
    if (dice < 19) return new BytesNode(heap, this.askedBytes, random.int(2) * random.int(256));
    this.askedBytes %= 20_000;
    return new StringNode(heap, oneOf(random, LETTERS).repeat(this.askedBytes >> 1));
  }

  /** Garbage with no twin. It is soiled, so that a slot which is reused uncleared shows. */
  litter(count) {
    const { shape, refs, numbers } = this.shape();
    this.askedBytes = 0;
    for (let i = 0; i < count && i * shape.sizeBytes < 40_000; i++) {
      const ref = shape.alloc();
      refs.at(-1)?.set(ref, ref);
      numbers.at(-1)?.set(ref, -1);
    }
  }
}

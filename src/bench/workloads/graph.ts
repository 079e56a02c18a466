// A random cyclic graph whose write rate and locality are set apart from its allocation rate, for
// finding where a snapshot stops winning. An operation makes one ring of short-lived vertices and
// points `writes` edges of the graph somewhere else.

import type { Random } from '../../base/random.js';
import { NULL, type Ref } from '../../base/ref.js';
import { mix } from './checksum.js';
import { defineWorkload } from './workload.js';
import { writeParameters } from './write-parameters.js';

const VERTEX_BYTES = 32;
const RING_VERTICES = 16;
const RINGS_KEPT = 64;

/** Maps each index to the next on one random tour of them all (Sattolo's shuffle). */
function randomTour(length: number, random: Random): Int32Array {
  const tour = new Int32Array(length);
  for (let i = 1; i < length; i++) {
    const other = random.int(i);
    tour[i] = tour[other];
    tour[other] = i;
  }
  return tour;
}

export const graph = defineWorkload({
  name: 'graph',
  parameters: writeParameters(4),
  setup({ heap, liveBytes, random, parameters }) {
    const Vertex = heap.shape('Vertex', { next: 'ref', a: 'ref', b: 'ref', c: 'ref', id: 'i32' });
    const { next, a, b, c, id } = Vertex.fields;
    const edges = [a, b, c];
    const count = Math.max(1, Math.floor(liveBytes / VERTEX_BYTES));
    const writable = Math.max(1, Math.round(count * (1 - parameters.locality)));
    let serial = 0;
    function create(): Ref {
      const vertex = Vertex.alloc();
      serial = (serial + 1) & 0x3fffffff;
      id.set(vertex, serial);
      return vertex;
    }

    // This index is no root. The `next` edges tour every vertex and never change, so none dies.
    const vertices = new Int32Array(count).map(create) as unknown as Ref[];
    const anyVertex = () => vertices[random.int(count)];
    randomTour(count, random).forEach((successor, i) => {
      next.set(vertices[i], vertices[successor]);
      for (const edge of edges) edge.set(vertices[i], anyVertex());
    });
    heap.root(vertices[0]);
    const rings = heap.root(heap.arrays.alloc(RINGS_KEPT)).ref;

    function makeRing(): Ref {
      const first = create();
      let last = first;
      for (let i = 1; i < RING_VERTICES; i++) {
        const vertex = create();
        next.set(vertex, last);
        last = vertex;
      }
      next.set(first, last);
      a.set(first, anyVertex());
      return first;
    }

    function mixTour(hash: number, start: Ref, length: number): number {
      let mixed = hash;
      for (let i = 0, vertex = start; i < length; i++, vertex = next.get(vertex)) {
        mixed = mixVertex(mixed, vertex);
      }
      return mixed;
    }

    function mixVertex(hash: number, vertex: Ref): number {
      // Sums refs' ids, never refs: addresses differ between collectors.
      const idOf = (target: Ref) => (target === NULL ? 0 : id.get(target));
      const ends = idOf(a.get(vertex)) + 3 * idOf(b.get(vertex)) + 5 * idOf(c.get(vertex));
      return mix(mix(hash, id.get(vertex)), ends + 7 * idOf(next.get(vertex)));
    }

    let operations = 0;
    let written = 0;
    return {
      operation() {
        heap.arrays.set(rings, operations++ % RINGS_KEPT, makeRing());
        for (; written < operations * parameters.writes; written++) {
          edges[random.int(edges.length)].set(vertices[random.int(writable)], anyVertex());
        }
      },
      checksum() {
        let hash = vertices.reduce(mixVertex, 0);
        for (let i = 0; i < Math.min(operations, RINGS_KEPT); i++) {
          hash = mixTour(hash, heap.arrays.get(rings, i), RING_VERTICES);
        }
        return hash >>> 0;
      },
    };
  },
});

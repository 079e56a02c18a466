// forkmark bench --workload ./chains-workload.mjs --param length=4,64
// A table of linked lists. An operation replaces one of them.
import { defineWorkload, NULL } from 'forkmark';

export default defineWorkload({
  name: 'chains',
  parameters: { length: { default: 16, min: 1, integer: true, unit: 'links' } },
  setup({ heap, liveBytes, random, parameters: { length } }) {
    const Link = heap.shape('Link', { next: 'ref', value: 'i32' });
    const { next, value } = Link.fields;
    const rows = Math.ceil(liveBytes / (length * Link.sizeBytes + 4));
    const table = heap.root(heap.arrays.alloc(rows)).ref;

    function replace(row) {
      let head = NULL;
      for (let i = 0; i < length; i++) {
        const link = Link.alloc();
        next.set(link, head);
        value.set(link, random.int(1000));
        head = link;
      }
      heap.arrays.set(table, row, head);
    }
    for (let row = 0; row < rows; row++) replace(row);

    return {
      operation: () => replace(random.int(rows)),
      checksum() {
        let hash = 0;
        for (let row = 0; row < rows; row++) {
          for (let link = heap.arrays.get(table, row); link !== NULL; link = next.get(link)) {
            hash = (hash * 31 + value.get(link)) | 0;
          }
        }
        return hash;
      },
    };
  },
});

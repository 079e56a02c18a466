// node docs/examples/snapshots.mjs
import { Heap, NULL, snapshot } from 'forkmark';

const state = Buffer.from('balance: 100');
const heap = new Heap({ limit: '16MiB' });
const Account = heap.shape('Account', { balance: 'f64' });
const root = heap.root(Account.alloc());

const snap = snapshot.capture({ buffers: [state] });
state.write('999', 9);
root.ref = NULL;
await heap.collect();

console.log(snap.diff(state));
snap.restore(state);
console.log(state.toString());
console.log((await snap.graph(heap)).census().map(({ name, count }) => `${count} ${name}`));

snap.release();
heap.close();

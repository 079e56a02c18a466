// The tree workload (src/bench/workloads/tree.ts) on D's collector. trial.mjs has the protocol.
import core.bitop : bsr, rol;
import core.memory : GC;
import core.stdc.stdio : fflush, getchar, printf, stdout;
import core.stdc.stdlib : _Exit, atoll, calloc;
import core.runtime : Runtime;
import core.time : MonoTime, ticksToNSecs;

struct Node {
  Node* left, right;
  uint value;
  uint[3] unused;
}
static assert(Node.sizeof == 32);

enum subtreeLevels = 5, bucketNs = 50, buckets = 1 << 18;

__gshared Node* top;
__gshared uint slots, stamp;
__gshared uint[4] state;

long nowNs() {
  return ticksToNSecs(MonoTime.currTime.ticks);
}

uint randomWord() {
  const b = state[1], c = state[2], word = state[0] + b + state[3]++;
  state[0] = b ^ (b >> 9);
  state[1] = c + (c << 3);
  state[2] = rol(c, 21) + word;
  return word;
}

void seedRandom(ulong seed) {
  state = [0x2545f491, cast(uint) seed, cast(uint)(seed >> 32), 1];
  foreach (_; 0 .. 16) randomWord();
}

// GC.malloc skips the type lookups that `new` makes.
Node* newNode(uint value) {
  auto node = cast(Node*) GC.malloc(Node.sizeof);
  *node = Node(null, null, value);
  return node;
}

Node* buildFirst(uint position) {
  auto node = newNode(position);
  if (position < slots << (subtreeLevels - 1)) {
    node.left = buildFirst(2 * position);
    node.right = buildFirst(2 * position + 1);
  }
  return node;
}

Node* build(int levels, uint value) {
  auto node = newNode(value);
  if (levels > 1) {
    node.left = build(levels - 1, 2 * value);
    node.right = build(levels - 1, 2 * value + 1);
  }
  return node;
}

void operation() {
  const slot = slots + cast(uint)((cast(ulong) randomWord() * slots) >> 32);
  auto parent = top;
  for (int bit = bsr(slot) - 1; bit > 0; bit--) {
    parent = (slot >> bit) & 1 ? parent.right : parent.left;
  }
  stamp = (stamp + 1) & 0x1ffffff;
  auto subtree = build(subtreeLevels, stamp);
  if (slot & 1) parent.right = subtree;
  else parent.left = subtree;
}

uint sum(uint hash, const Node* node) {
  if (node is null) return hash;
  return sum(sum((rol(hash, 5) * 0x2c1b3c6d) ^ node.value, node.left), node.right);
}

// Reserves the first pool, asks for huge pages, and faults it in before the clock starts.
void prepareHeap(size_t wantedBytes) {
  const bytes = GC.reserve(wantedBytes / 3 * 2); // The runtime adds half.
  // Nothing else has been allocated, so this object is on the pool's first page.
  auto pool = cast(ubyte*)(cast(size_t) GC.malloc(1) & ~size_t(4095));
  version (linux) {
    import core.sys.linux.sys.mman : madvise, MADV_HUGEPAGE;
    madvise(pool, bytes, MADV_HUGEPAGE);
  }
  for (size_t at = 4096; at < bytes; at += 4096) pool[at] = 0;
}

void main() {
  const argv = Runtime.cArgs.argv;
  slots = cast(uint) atoll(argv[1]);
  seedRandom(atoll(argv[2]));
  const warmUpOperations = atoll(argv[3]), operations = atoll(argv[4]);
  const graceNs = atoll(argv[5]), allowanceNs = atoll(argv[6]);
  prepareHeap(atoll(argv[7]));
  auto counts = cast(uint*) calloc(buckets, uint.sizeof);

  top = buildFirst(1);
  foreach (_; 0 .. warmUpOperations) operation();
  GC.collect();

  const cyclesBefore = GC.profileStats.numCollections;
  const startedNs = nowNs();
  long lastNs = startedNs, worstNs, done;
  for (; done < operations && lastNs - startedNs <= graceNs + done * allowanceNs; done++) {
    operation();
    const tookNs = nowNs() - lastNs;
    lastNs += tookNs;
    if (tookNs > worstNs) worstNs = tookNs;
    counts[tookNs / bucketNs < buckets ? tookNs / bucketNs : buckets - 1]++;
  }

  long bucket;
  for (long seen = counts[0]; seen * 1000 < done * 999;) seen += counts[++bucket];
  printf(`{"operations":%lld,"elapsedNs":%lld,"worstNs":%lld,"p999Ns":%lld,`,
         done, lastNs - startedNs, worstNs, bucket * bucketNs);
  printf(`"cycles":%zu,"nodeBytes":%zu,"checksum":%u}` ~ "\n",
         GC.profileStats.numCollections - cyclesBefore, GC.sizeOf(top), sum(0, top));
  fflush(stdout);
  getchar();
  _Exit(0); // Skips the runtime's final collection.
}

// The tree workload (src/bench/workloads/tree.ts) on the JVM. trial.mjs has the protocol.
import java.io.IOException;
import java.lang.management.ManagementFactory;

public final class Tree {
  /** 32 bytes under ZGC: a 12-byte header, the value and two 8-byte references. */
  private static final class Node {
    final int value;
    Node left, right;

    Node(int value) {
      this.value = value;
    }
  }

  private static final int SUBTREE_LEVELS = 5, BUCKET_NS = 50, BUCKETS = 1 << 18;

  private final int slots;
  private final Node top;
  private int stamp, a = 0x2545f491, b, c, counter = 1;

  private int[] counts;
  private long elapsedNs, worstNs, done;

  private Tree(int slots, long seed) {
    this.slots = slots;
    b = (int) seed;
    c = (int) (seed >>> 32);
    for (int i = 0; i < 16; i++) randomWord();
    top = buildFirst(1);
  }

  private int randomWord() {
    int word = a + b + counter++;
    a = b ^ (b >>> 9);
    b = c + (c << 3);
    c = Integer.rotateLeft(c, 21) + word;
    return word;
  }

  private Node buildFirst(int position) {
    Node node = new Node(position);
    if (position < slots << (SUBTREE_LEVELS - 1)) {
      node.left = buildFirst(2 * position);
      node.right = buildFirst(2 * position + 1);
    }
    return node;
  }

  private static Node build(int levels, int value) {
    Node node = new Node(value);
    if (levels > 1) {
      node.left = build(levels - 1, 2 * value);
      node.right = build(levels - 1, 2 * value + 1);
    }
    return node;
  }

  private void operation() {
    int slot = slots + (int) ((Integer.toUnsignedLong(randomWord()) * slots) >>> 32);
    Node parent = top;
    for (int bit = 30 - Integer.numberOfLeadingZeros(slot); bit > 0; bit--) {
      parent = ((slot >> bit) & 1) != 0 ? parent.right : parent.left;
    }
    stamp = (stamp + 1) & 0x1ffffff;
    Node subtree = build(SUBTREE_LEVELS, stamp);
    if ((slot & 1) != 0) parent.right = subtree;
    else parent.left = subtree;
  }

  private static int sum(int hash, Node node) {
    if (node == null) return hash;
    return sum(sum((Integer.rotateLeft(hash, 5) * 0x2c1b3c6d) ^ node.value, node.left), node.right);
  }

  /** The warm-up runs this too, so that the timed loop is compiled before it counts. */
  private void time(long operations, long graceNs, long allowanceNs) {
    counts = new int[BUCKETS];
    elapsedNs = worstNs = 0;
    long startedNs = System.nanoTime();
    for (done = 0; done < operations && elapsedNs <= graceNs + done * allowanceNs; done++) {
      operation();
      long tookNs = System.nanoTime() - startedNs - elapsedNs;
      elapsedNs += tookNs;
      worstNs = Math.max(worstNs, tookNs);
      counts[(int) Math.min(tookNs / BUCKET_NS, BUCKETS - 1)]++;
    }
  }

  private long p999Ns() {
    int bucket = 0;
    for (long seen = counts[0]; seen * 1000 < done * 999; ) seen += counts[++bucket];
    return (long) bucket * BUCKET_NS;
  }

  private static long cycles() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .filter(bean -> !bean.getName().endsWith("Pauses"))
        .mapToLong(bean -> bean.getCollectionCount())
        .sum();
  }

  private static long measureNodeBytes() {
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    build(12, 0);
    return (threads.getCurrentThreadAllocatedBytes() - before) / 4095;
  }

  public static void main(String[] args) throws IOException {
    long nodeBytes = measureNodeBytes();
    Tree tree = new Tree(Integer.parseInt(args[0]), Long.parseLong(args[1]));
    // Lets the cycles that building set off finish, so that the run starts with an idle collector.
    System.gc();
    tree.time(Long.parseLong(args[2]), Long.MAX_VALUE, 0);
    long cyclesBefore = cycles();
    tree.time(Long.parseLong(args[3]), Long.parseLong(args[4]), Long.parseLong(args[5]));
    long cycles = cycles() - cyclesBefore;
    System.out.printf(
        java.util.Locale.ROOT,
        "{\"operations\":%d,\"elapsedNs\":%d,\"worstNs\":%d,\"p999Ns\":%d,"
            + "\"cycles\":%d,\"nodeBytes\":%d,\"checksum\":%d}%n",
        tree.done, tree.elapsedNs, tree.worstNs, tree.p999Ns(),
        cycles, nodeBytes, Integer.toUnsignedLong(sum(0, tree.top)));
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}

// Constants that TypeScript and C++ share. scripts/build/native-files.mjs turns each enum into a C++
// namespace in layout.h, so keep every member in the form `Name = expression,`.
//
// A ref is the index of a 16-byte granule. Object-space refs come first, data-space refs after:
//
//   bits 30..17   chunk (2 MiB: a huge page, and the unit that goes back to the OS)
//   bits 16..11   block in the chunk (32 KiB: one shape or size class)
//   bits 10..0    granule in the block
//
// The inline layout has one object space, in which a granule is four words. The split layout has
// five of one size. In space n a granule has 4 - n words of refs, and its other words lie apart.

export const enum Layout {
  GranuleShift = 4,
  GranuleBytes = 1 << GranuleShift,
  /** From a ref to the index of its first 32-bit word. */
  WordShift = GranuleShift - 2,
  /** From a ref to its block. */
  BlockShift = 11,
  BlockGranules = 1 << BlockShift,
  BlockBytes = BlockGranules << GranuleShift,
  BlockWords = BlockGranules << WordShift,
  /** The 32-bit words that one block takes in a bitmap. */
  BlockBitmapWords = BlockGranules >> 5,
  /** From a block to its chunk. */
  ChunkShift = 6,
  ChunkBlocks = 1 << ChunkShift,
  ChunkBytes = BlockBytes << ChunkShift,
  GranuleWords = 1 << WordShift,
  SplitSpaces = GranuleWords + 1,
  /** A split space is committed four chunks at a time, so that each part is whole huge pages. */
  SplitChunkShift = ChunkShift + WordShift,
  /** The capacity of the root table, and of the root stack. */
  RootSlots = 1 << 25,
  /** The capacity of the table that has two words for each entry of a weak map. */
  PairWords = 1 << 24,
  LogSlots = 1 << 14,
  MaxMarkThreads = 16,
}

/** How the marker scans a block. Any lower value is the number of refs that start each object. */
export const enum Scan {
  /** Word 0 of each object is its length; the elements follow. */
  SmallArray = 0xfffd,
  /** The first block of an array that takes whole blocks. What it does not use is zero. */
  ArrayHead = 0xfffe,
  ArrayTail = 0xffff,
}

/** The 32-bit words through which mutator and marker talk. Each writer has its own cache lines. */
export const enum Control {
  // Written by the mutator.
  LogHead = 0,
  Stop = 1,
  /** Changes whenever one of the words above does. An idle marker sleeps on it. */
  Doorbell = 2,
  // Written by the marker.
  LogTail = 32,
  /** Keeps changing while the marker is alive and well. */
  Heartbeat = 33,
  // The completion record: cycle DoneCycle is fully marked, up to position DoneLog of the log.
  DoneCycle = 64,
  DoneLog = 65,
  /** Changes with each completion record. A waiting mutator sleeps on it. */
  DoneCount = 66,
  Words = 96,
}

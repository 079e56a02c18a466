import type { Space } from './space.js';
import type { Store } from './store.js';

/** Looking at this many chunks takes about as long as giving one back. */
const CHUNKS_PER_STEP = 512;

/** One pass that gives empty chunks back to the OS. Nothing may be frozen meanwhile. */
export class Trimmer {
  private readonly spaces: Space[];
  private chunksLeft: number;

  /** With `eager` a chunk need not have stayed empty since the pass before. */
  constructor(
    store: Store,
    private readonly eager: boolean,
  ) {
    this.spaces = [store.objects, store.data];
    this.chunksLeft = store.objects.chunkCount;
  }

  get done(): boolean {
    return this.spaces.length === 0;
  }

  step(): void {
    const space = this.spaces[0];
    for (let count = 0; count < CHUNKS_PER_STEP && this.chunksLeft > 0; count++) {
      if (space.trimChunk(--this.chunksLeft, this.eager)) return;
    }
    if (this.chunksLeft > 0) return;
    space.endTrim();
    this.spaces.shift();
    this.chunksLeft = this.spaces[0]?.chunkCount ?? 0;
  }
}

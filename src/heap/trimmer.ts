import type { Space } from './space.js';
import type { Store } from './store.js';

/** Looking at this many chunks takes about as long as giving one back. */
const CHUNKS_PER_STEP = 512;
/**
 * The cycles for which a chunk must stay empty. Cycles start at varying heights, so the top of the
 * heap is often passed over by a few, and faulting it in again would fall in the middle of a mark.
 */
const PATIENCE = 8;

/** One pass that gives empty chunks back to the OS. Nothing may be frozen meanwhile. */
export class Trimmer {
  private readonly spaces: Space[];
  private chunksLeft: number;

  /** An `eager` trimmer gives back every empty chunk, however briefly it has been empty. */
  constructor(
    private readonly store: Store,
    private readonly eager: boolean,
  ) {
    this.spaces = [...store.spaces];
    this.chunksLeft = this.spaces[0].chunkCount;
  }

  get done(): boolean {
    return this.spaces.length === 0;
  }

  step(): void {
    const space = this.spaces[0];
    const patience = this.patience();
    for (let count = 0; count < CHUNKS_PER_STEP && this.chunksLeft > 0; count++) {
      if (space.trimChunk(--this.chunksLeft, patience)) return;
    }
    if (this.chunksLeft > 0) return;
    space.endTrim();
    this.spaces.shift();
    this.chunksLeft = this.spaces[0]?.chunkCount ?? 0;
  }

  private patience(): number {
    if (this.eager) return 0;
    // When allocation moves from one space to another, they can outgrow the limit together.
    const { spaces, limitBlocks } = this.store;
    const residentBlocks = spaces.reduce((sum, space) => sum + space.residentBlocks, 0);
    return residentBlocks > limitBlocks ? 1 : PATIENCE;
  }
}

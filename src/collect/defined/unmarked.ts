import { VerificationError } from '../../base/errors.js';
import { Layout } from '../../base/layout.js';
import { pathLines } from '../../graph/path-text.js';
import type { HeapOutline } from '../../heap/image.js';
import { graphOfImage, reachableRefs } from '../image-graph.js';

/**
 * Verifies a defined collector's complete mark: all that is reachable now must survive the sweep.
 * The mark may keep more. The error names the unmarked object that is nearest to the roots.
 */
export function findUnmarked(outline: HeapOutline, cycle: number): VerificationError | undefined {
  const { store } = outline;
  const { marks, spared } = store.memory;
  const image = outline.read(outline.ranges);
  const reached = reachableRefs(image);
  const isLost = (word: number): boolean => (reached[word] & ~(marks[word] | spared[word])) !== 0;
  const hasLoss = store.spaces.some(({ firstBlock, endBlock }) => {
    const end = endBlock * Layout.BlockBitmapWords;
    for (let word = firstBlock * Layout.BlockBitmapWords; word < end; word++)
      if (isLost(word)) return true;
    return false;
  });
  if (!hasLoss) return undefined;
  const graph = graphOfImage(image, reached);
  const { idOf, nameOf } = graph.tables;
  const node = graph.objects.find((each) => !store.survives(idOf(each) as number)) as number;
  return new VerificationError(
    `In cycle ${cycle}, the '${nameOf(node)}' at ref ${idOf(node)} was reachable but not marked:\n` +
      pathLines(graph.pathTo(node)).join('\n'),
  );
}

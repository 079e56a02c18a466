// A workload whose set-up and checksum take time, in a function and a region of their own.
import { region } from 'forkmark/causal';

function spin(ms) {
  for (const endMs = performance.now() + ms; performance.now() < endMs; );
  return 0;
}

const untimedWork = () => region('untimed', () => spin(100));
const timedWork = () => region('timed', () => spin(1));

export default {
  name: 'slow set-up',
  setup() {
    untimedWork();
    return { operation: timedWork, checksum: untimedWork };
  },
};

import { escapeControls } from '../base/terminal-text.js';
import { describeCell, describeTrial } from '../bench/results/cell.js';
import { BOEHM } from '../bench/results/roles.js';
import type { BenchProgress } from '../bench/runner/options.js';
import { BASELINE } from '../collect/collectors.js';

export interface ProgressDisplay {
  update(progress: BenchProgress): void;
  stop(): void;
}

function wordsFor({ trial, trialsDone, trialsInAll, piloting }: BenchProgress): string {
  if (piloting) {
    const cell = escapeControls(describeCell({ ...trial, rateShare: null }));
    return trial.search === 'equal-memory'
      ? `Finding each collector's limit: ${cell}`
      : `Timing ${trial.load ? BOEHM : BASELINE} to set the load: ${cell}`;
  }
  return `${trialsDone + 1}/${trialsInAll} ${escapeControls(describeTrial(trial))}`;
}

const BAR_WIDTH = 20;

/** The bar has no timer, which would wake this process during a trial. */
function barDisplay(): ProgressDisplay {
  const { stderr } = process;
  const draw = (line: string) => {
    stderr.cursorTo(0);
    // A line that wrapped could not be redrawn.
    stderr.write(line.slice(0, (stderr.columns || 80) - 1));
    stderr.clearLine(1);
  };
  return {
    update(progress) {
      const share =
        (progress.trialsDone + Math.min(progress.fraction, 0.99)) / progress.trialsInAll;
      const bar = '='.repeat(Math.round(BAR_WIDTH * share)).padEnd(BAR_WIDTH, '-');
      draw(`[${bar}] ${Math.floor(100 * share)}% ${wordsFor(progress)}`);
    },
    stop: () => draw(''),
  };
}

/** Where standard error is no terminal, one line is printed as each trial starts. */
function lineDisplay(): ProgressDisplay {
  let last = '';
  return {
    update(progress) {
      const words = wordsFor(progress);
      if (words !== last) process.stderr.write(`${words}\n`);
      last = words;
    },
    stop() {},
  };
}

export const showProgress = (): ProgressDisplay =>
  process.stderr.isTTY ? barDisplay() : lineDisplay();

import { SingleBar } from 'cli-progress';
import { escapeControls } from '../base/terminal-text.js';
import { BASELINE } from '../collect/collectors.js';
import { describeCell, describeTrial } from '../experiment/cell.js';
import type { BenchProgress } from '../experiment/options.js';

export interface ProgressDisplay {
  update(progress: BenchProgress): void;
  stop(): void;
}

function wordsFor({ trial, trialsDone, trialsInAll, piloting }: BenchProgress): string {
  if (piloting) {
    const cell = escapeControls(describeCell({ ...trial, rateShare: null }));
    return trial.search === 'equal-memory'
      ? `Finding each collector's limit: ${cell}`
      : `Timing ${BASELINE} to set the load: ${cell}`;
  }
  return `${trialsDone + 1}/${trialsInAll} ${escapeControls(describeTrial(trial))}`;
}

function barDisplay(): ProgressDisplay {
  const bar = new SingleBar({
    format: '[{bar}] {percentage}% {words}',
    barsize: 20,
    stream: process.stderr,
    clearOnComplete: true,
    // Cut long lines instead of switching the terminal's wrapping off, which a kill would leave so.
    linewrap: true,
    // It redraws on each update. Its own timer would wake this process during a trial.
    fps: 1,
  });
  return {
    update(progress) {
      const payload = { words: wordsFor(progress) };
      const done = progress.trialsDone + Math.min(progress.fraction, 0.99);
      if (bar.isActive) bar.update(done, payload);
      else bar.start(progress.trialsInAll, done, payload);
    },
    stop: () => bar.stop(),
  };
}

/** For a log: one line as each trial starts. */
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

// The load of `--load`: a user's own client, whose last line of output gives its figures.
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from '../../../base/describe.js';
import { messageOf, orElse } from '../../../base/errors.js';
import { runToEnd } from '../../../process/program.js';
import { completeUnderLoad } from '../../results/result-schema.js';
import { withPercentileList } from '../../statistics/latency.js';
import { describeEnding } from '../execute.js';
import { lastWords, ProcessGroup, tailOf } from '../process-group.js';
import { type Load, type LoadReport, ServerFailure } from './load.js';

const LONGEST_LINE_BYTES = 2 ** 20;
const FORM =
  '{"rate":…,"operations":…,"lateOperations":…,"latency":{"p50Ms":…,"p99Ms":…,"p999Ms":…,"maxMs":…}}';

function parseFigures(line: string): LoadReport {
  const parsed: unknown = orElse(null, () => JSON.parse(line));
  if (typeof parsed !== 'object' || parsed === null) throw new Error(`it is ${describe(line)}`);
  const { rate, operations, lateOperations, latency } = completeUnderLoad(parsed);
  const { p50Ms, p99Ms, p999Ms, maxMs } = latency;
  if (rate <= 0 || operations <= 0) throw new Error('rate and operations must be above 0');
  if (Math.min(lateOperations, p50Ms, p99Ms, p999Ms, maxMs) < 0)
    throw new Error('a figure is negative');
  const figures = { rate, operations, lateOperations, latency: withPercentileList(latency) };
  return { ...figures, noiseFloorMs: null, clientWasBusy: false };
}

export const commandLoad =
  (script: string): Load =>
  async (folder, signal) => {
    const [output, errors] = ['load-output', 'load-errors'].map((name) => join(folder, name));
    const descriptors = [output, errors].map((path) => openSync(path, 'a'));
    const group = new ProcessGroup(signal);
    const ending = await runToEnd(
      ['/bin/sh', '-c', script],
      { stdio: ['ignore', ...descriptors], detached: true },
      (child, pid) => group.adopt(child, pid),
    ).finally(() => {
      group.close();
      for (const descriptor of descriptors) closeSync(descriptor);
    });
    signal.throwIfAborted();
    if (ending.status !== 0) {
      const message = `The load ${describeEnding(ending)}.${await lastWords(errors)}`;
      throw new ServerFailure('ERR_LOAD_FAILED', message);
    }
    const lines = (await tailOf(output, LONGEST_LINE_BYTES)).trim().split(/[\r\n]/);
    try {
      return parseFigures(lines[lines.length - 1]);
    } catch (cause) {
      const message = `The load's last line must be JSON like ${FORM}, but ${messageOf(cause)}.`;
      throw new ServerFailure('ERR_LOAD_FAILED', message);
    }
  };

// The entry point of the process that does one job for the runner.
import { writeFileSync } from 'node:fs';
import { describe } from '../../base/describe.js';
import { ForkmarkError } from '../../base/errors.js';
import { startTrace } from '../../trace/trace.js';
import { describeWorkload } from './load-workload.js';
import { type Cause, IN_SETUP, type Job, REPLY_FD, type Reply } from './protocol.js';
import { planTrial, runPilot, runTrial } from './trial.js';
import { describeVariant } from './variant.js';

let inSetup = false;

function reply(message: Reply<unknown>): void {
  if ('stage' in message) inSetup = message.stage === 'setup';
  try {
    writeFileSync(REPLY_FD, `${JSON.stringify(message)}\n`);
  } catch {
    // The runner has gone, and nobody wants this job any more.
    process.exit(1);
  }
}

function causeOf(thrown: unknown): Cause {
  if (!(thrown instanceof Error))
    return { code: 'ERR_TRIAL_THREW', message: `It threw ${describe(thrown)}.` };
  if (thrown instanceof ForkmarkError) return { code: thrown.code, message: thrown.message };
  const frames = thrown.stack?.split('\n').filter((line) => /^\s+at /.test(line)) ?? [];
  const place = frames.find((frame) => !frame.includes('node:'))?.trim();
  return { code: 'ERR_TRIAL_THREW', message: place ? `${thrown} (${place})` : String(thrown) };
}

function perform(job: Job): Promise<unknown> {
  if (job.kind === 'workload') return describeWorkload(job.source);
  if (job.kind === 'variant') return describeVariant(job.source);
  // The trace is flushed when this process exits.
  if (job.trace) startTrace(job.trace.path, { processName: job.trace.processName });
  return { plan: planTrial, pilot: runPilot, trial: runTrial }[job.kind](job, reply);
}

/** Exits, whatever timers or sockets the workload has left open. */
function finish(outcome: Reply<unknown>): void {
  reply(outcome);
  process.exit();
}

function fail(thrown: unknown): void {
  const { code, message } = causeOf(thrown);
  finish({ failure: { code, message: inSetup ? IN_SETUP + message : message } });
}

process.on('uncaughtException', fail);
perform(JSON.parse(process.argv[2])).then((answer) => finish({ answer }), fail);

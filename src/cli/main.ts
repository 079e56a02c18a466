#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ForkmarkError, InvalidArgumentError } from '../base/errors.js';
import { addBench } from './bench.js';
import { addCausal } from './causal.js';
import { addDoctor } from './doctor.js';
import { addInspect } from './inspect.js';
import { addProfile } from './profile.js';
import { addReport } from './report.js';
import { addRun } from './run.js';
import { addScript } from './script.js';
import { addTest } from './test.js';

const COMMANDS = [
  addBench,
  addRun,
  addTest,
  addReport,
  addInspect,
  addScript,
  addProfile,
  addCausal,
  addDoctor,
];
const FAILURE = 1;
const WRONG_CALL = 2;

function exitStatusFor(thrown: unknown): number {
  // Commander has already printed its own message.
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : WRONG_CALL;
  const expected =
    thrown instanceof ForkmarkError || (thrown instanceof Error && 'syscall' in thrown);
  console.error('forkmark:', expected ? thrown.message : thrown);
  return thrown instanceof InvalidArgumentError ? WRONG_CALL : FAILURE;
}

const { version, description } = require('../../package.json') as Record<string, string>;
const program = new Command('forkmark')
  .description(description)
  .version(version)
  .enablePositionalOptions()
  .exitOverride();
for (const add of COMMANDS) add(program);

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

program.parseAsync().catch((thrown: unknown) => {
  process.exitCode = exitStatusFor(thrown);
});

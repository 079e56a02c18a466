import type { Command } from 'commander';
import { joinSplitValues } from './bench-words.js';
import { repeated } from './profile-subject.js';
import { addOutputOptions } from './report.js';

/** An option that is given twice adds to its list. */
const append = (value: string, earlier?: string) => (earlier ? `${earlier}, ${value}` : value);

const EXAMPLES = `
Lists are comma-separated, and every combination runs.

Examples:
  forkmark bench --live 256m,1g --collectors stw,snapshot --html report.html
  forkmark bench --collectors stw,copy,./mine.mjs --layout split --rate 33%
  forkmark bench --workload graph --param writes=0,8,64 --html crossover.html
  forkmark bench --workload app.heapsnapshot --live 512m --json results.json
  forkmark bench --collectors boehm,fork -- guile job.scm
  forkmark bench --env GC_INITIAL_HEAP_SIZE=64M,1G --mark-threads 1,2 -- guile job.scm
  forkmark bench --url http://127.0.0.1:8080/ -- ./server

A program runs on boehm, stw and fork; boehm:incremental can be named too. It also takes
--collectors, --mark-threads, --trials, --shard, the outputs, --baseline, and --timeout as
a limit on a whole trial, or on a server's start and on its load. --rate and --operations
set the requests of --url, by default at a third of what boehm sustains.`;

export function addBench(program: Command): void {
  const command = program
    .command('bench')
    .description('compare collectors on a workload or a program, each trial in a fresh process')
    .usage('[options] [-- PROGRAM [ARG...]]')
    .argument(
      '[command...]',
      'a program that uses the Boehm collector, in place of a workload (Linux)',
    )
    .option(
      '--workload <names|file>',
      'built-in names, a module, a .heapsnapshot or a .jsonl (default: tree)',
      append,
    )
    .option(
      '--collectors <names|file>',
      'names such as fork or copy:split, v8, or a module with your own collector or variant (default: stw, fork, copy, barrier and v8, where available)',
      append,
    )
    .option(
      '--layout <names>',
      'run each collector inline, split or both (default: split, or inline for collectors that you name)',
      append,
    )
    .option(
      '--policy <names>',
      'when cycles start: latest or proportional:N (default: latest)',
      append,
    )
    .option('--live <sizes>', "live data (default: the workload's own, or 64MiB)", append)
    .option('--heap-factor <factors>', "the heap's limit over the live size (default: 2.5)", append)
    .option('--limit <sizes>', "the heap's limit as a size, in place of --heap-factor", append)
    .option('--min-heap', "find each collector's smallest limit that finishes, and keep that trial")
    .option('--equal-memory', 'raise each limit until all collectors take the same peak memory')
    .option(
      '--rate <rates>',
      "a fixed schedule, a share of stw's throughput such as 33%, or max (default: max, then a third)",
      append,
    )
    .option(
      '--param <name=values>',
      'set or sweep a parameter of the workload or of a collector',
      repeated,
    )
    .option(
      '--cycles <n>',
      'cycles that every collector completes in a trial (default: 3; 1 under --min-heap)',
    )
    .option('--operations <n>', 'a fixed number of operations, in place of --cycles')
    .option('--trials <n>', 'trials of each collector (default: 3; 1 under --min-heap)')
    .option(
      '--seed <seeds>',
      "of the workload's random numbers; their trials are pooled (default: 1)",
      append,
    )
    .option(
      '--mark-threads <counts>',
      "threads that mark (default: 1; for a program, the library's choice)",
      append,
    )
    .option('--verify', 'check every access, and retrace every capture with a second marker')
    .option('--shard <i/n>', 'run one part of the grid, counting from 1')
    .option('--timeout <time>', 'fail a trial that makes no progress for this long: 30s, 2m')
    .option('--trace <file>', 'write trace events of every trial, for Perfetto');
  const parseOptions = command.parseOptions.bind(command);
  command.parseOptions = (words) => parseOptions(joinSplitValues(words));
  addOutputOptions(command)
    .optionsGroup('For a program:')
    .option('--env <name=values>', 'set or sweep a variable; an empty value unsets it', repeated)
    .option('--url <url>', 'the program is a server: send it GET requests on a fixed schedule')
    .option('--duration <time>', 'of the requests in each trial (default: 10s)')
    .option('--connections <n>', 'the most requests in flight (default: 16)')
    .option('--load <command>', 'the program is a server: run your own client, which prints JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (words, flags) => (await import('./bench-action.js')).bench(words, flags));
}

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readResults } from 'forkmark';
import { root } from '../../../scripts/build/native-files.mjs';
import { MiB } from '../../support/results.mjs';
import { CHURNED, compileClient, isRunning, MAIN, programSandbox, until } from './support.mjs';

describe('forkmark run', () => {
  const { path, client, forkmark, leftovers, startWaiting } = programSandbox();
  const measure = (collector, command, options) => {
    const run = forkmark(`run --collector ${collector} --json r.json --`, command, options);
    assert.equal(run.status, 0, run.stderr);
    const { trials, warnings } = readResults(path('r.json'));
    assert.equal(trials.length, 1);
    return { ...trials[0], warnings, stdout: run.stdout, stderr: run.stderr };
  };

  for (const collector of ['boehm', 'stw', 'fork']) {
    it(`passes arguments, input, output and the status through under ${collector}`, () => {
      const odd = `$(touch x) 'a  b" --json *`;
      const run = forkmark(`run --collector ${collector} -- CLIENT echo`, [odd, 'fail'], {
        input: 'fed\n',
      });
      assert.deepEqual([run.status, run.stdout, run.stderr], [3, `fed\n${odd}\n`, 'out of luck\n']);
      assert.deepEqual(leftovers(), []);
    });

    it(`records cycles, explicit pauses and peak memory under ${collector}`, () => {
      const trial = measure(collector, [client(), 'churn', 'collect', 'collect', 'spike']);
      const { cycles, program, startedAtMs, elapsedMs } = trial;
      assert.equal(trial.stdout, CHURNED);
      assert.deepEqual(trial.warnings, []);
      assert.deepEqual([...new Set(cycles.map((cycle) => cycle.collector))], [collector]);
      const explicit = cycles.filter(({ trigger }) => trigger === 'explicit');
      assert.equal(explicit.length, 2);
      assert.ok(cycles.length > 2);
      const longestMs = Math.max(...explicit.map((cycle) => cycle.longestPauseMs));
      assert.equal(program.longestExplicitPauseMs, longestMs);
      assert.ok(trial.longestPauseMs > 0 && trial.longestPauseMs < elapsedMs);
      assert.ok(cycles.every((c) => c.startedAtMs > startedAtMs));
      assert.ok(cycles.every((c) => c.endedAtMs < startedAtMs + elapsedMs));
      assert.ok(trial.peakMemoryBytes > 64 * MiB && trial.peakMemoryBytes < 256 * MiB);
      assert.ok(trial.cpuMs > 0 && trial.faults > 0);
    });
  }

  it("passes further descriptors through, and no pipe of Node's own", () => {
    const script = `"$0" echo <&3 >&7; "$0" hi >&4; ls /proc/$$/fd/ -l >listing; true`;
    writeFileSync(path('in'), 'fed\n');
    const through = '"$@" 3<in 4>&1 7>out | cat';
    const run = forkmark('run -- sh -c', [script, client()], { through });
    assert.deepEqual([run.stdout, run.stderr], ['hi\n', '']);
    assert.equal(readFileSync(path('out'), 'utf8'), 'fed\n');
    const listing = readFileSync(path('listing'), 'utf8');
    assert.match(listing, /^l-w.* 4 -> pipe:/m);
    assert.doesNotMatch(listing, /anon_inode|^lr-.* \d -> pipe:/m);
  });

  it("fills the user's own FORKMARK_LOG, or says that it cannot", () => {
    for (const flags of ['', '--json r.json ']) {
      const run = forkmark(`run ${flags}-- CLIENT collect`, [], { env: { FORKMARK_LOG: 'mine' } });
      assert.equal(run.status, 0, run.stderr);
    }
    const lines = readFileSync(path('mine'), 'utf8').trim().split('\n');
    const events = lines.map((line) => JSON.parse(line).event);
    assert.deepEqual(events, ['start', 'cycle', 'exit', 'start', 'cycle', 'exit']);
    const run = forkmark('run -- CLIENT hi', [], { env: { FORKMARK_LOG: 'absent/mine' } });
    assert.deepEqual([run.status, run.stdout], [2, '']);
    assert.match(run.stderr, /Cannot write FORKMARK_LOG.*absent\/mine/);
  });

  it("times each of Boehm's collections, and still calls the program's own listener", () => {
    const steps = ['listen', 'collect', 'collect', 'counts'];
    const { stdout, cycles } = measure('boehm', [client(), ...steps]);
    assert.equal(stdout, execFileSync(client(), steps, { encoding: 'utf8' }));
    assert.equal(stdout, `2 heard, ${cycles.length} in all\n`);
  });

  it('times a Boehm that a plug-in loads, and leaves other processes alone', () => {
    compileClient(path('plug-in.so'), '-shared', '-fPIC', '-lgc');
    const host = `#include <dlfcn.h>
      int main(int count, char** words) {
        int (*run)(int, char**) = dlsym(dlopen("./plug-in.so", RTLD_NOW), "main");
        return run(count, words);
      }`;
    execFileSync('cc', ['-xc', '-', '-o', path('host'), '-ldl'], { input: host });
    const { cycles, stdout, stderr } = measure('boehm', ['sh', '-c', './host collect hi | cat']);
    assert.deepEqual([stdout, stderr], ['hi\n', '']);
    assert.equal(cycles.at(-1).trigger, 'explicit');
  });

  it("says that Boehm's incremental mode is only partly timed", () => {
    const { warnings } = measure('boehm', [client(), 'churn'], {
      env: { GC_ENABLE_INCREMENTAL: '1' },
    });
    assert.match(warnings.join(), /incremental mode/);
  });

  describe('on a scripted log', () => {
    const cycle = (pid, trigger, longestPauseMs, more) => ({
      ...{ event: 'cycle', pid, number: 1, collector: 'fork', trigger, fallback: null },
      ...{ startedAtMs: 10, markedAtMs: 40, endedAtMs: 50, prepareMs: 1, captureMs: 2 },
      ...{ markMs: 20, markCpuMs: 19, longestPauseMs, totalPauseMs: 2 * longestPauseMs },
      ...{ peakMemoryBytes: MiB, heapBytes: MiB, inPlace: true, clonePid: null, pauses: [[11, 2]] },
      ...more,
    });
    // No process has these ids.
    const [first, second, clone, bystander] = [1, 2, 3, 4].map((n) => 2 ** 23 + n);
    const REPLAY = ['sh', '-c', 'cat lines >> "$FORKMARK_LOG"'];
    beforeEach(() => {
      const lines = [
        { event: 'start', pid: first, collector: 'fork', atMs: 0 },
        cycle(first, 'pacer', 3, { inPlace: false, clonePid: clone, peakMemoryBytes: 9 * MiB }),
        cycle(second, 'explicit', 70),
        { event: 'exit', pid: first, atMs: 60, longestPauseMs: 5, totalPauseMs: 8 },
        { event: 'peak', pid: first, residentBytes: 7 * MiB },
        { event: 'peak', pid: bystander, residentBytes: 99 * MiB },
      ];
      writeFileSync(path('lines'), `${lines.map((line) => JSON.stringify(line)).join('\n')}\n{"ev`);
    });

    it('keeps explicit pauses apart, counts the clone, and says what is partial', () => {
      const trial = measure('fork', REPLAY);
      assert.deepEqual([trial.longestPauseMs, trial.totalPauseMs], [5, 14]);
      assert.equal(trial.program.longestExplicitPauseMs, 70);
      assert.equal(trial.program.totalExplicitPauseMs, 140);
      assert.equal(trial.peakMemoryBytes, 9 * MiB);
      assert.match(trial.warnings.join(), /damaged lines.*Several processes/);
    });

    it('traces a mark where it ran', () => {
      assert.equal(forkmark('run --trace t.json --', REPLAY).status, 0);
      const { traceEvents } = JSON.parse(readFileSync(path('t.json'), 'utf8'));
      const marks = traceEvents.filter(({ name }) => name === 'mark');
      assert.deepEqual(
        marks.map(({ pid, ts, dur }) => [pid, ts, dur]),
        [
          [clone, 13_000, 20_000],
          [second, 20_000, 20_000],
        ],
      );
    });

    it('refuses figures from another collector', () => {
      const run = forkmark('run --collector stw --json r.json --', REPLAY);
      assert.equal(run.status, 1);
      assert.match(run.stderr, /ran on 'fork', not only on stw/);
    });
  });

  for (const signal of ['SIGTERM', 'SIGINT', 'SIGKILL']) {
    it(`hands on ${signal}, ends by it, and leaves no file`, async () => {
      const { launcher, ended, pid } = await startWaiting(
        'run --collector boehm --json r.json -- CLIENT collect wait',
      );
      launcher.kill(signal);
      assert.deepEqual(await ended, [null, signal]);
      await until(() => !isRunning(pid) && leftovers().length === 0);
      if (signal === 'SIGKILL') return;
      assert.equal(readResults(path('r.json')).trials[0].program.signal, signal);
    });
  }

  it('says when a program never loads the library', () => {
    compileClient(path('static'), '-l:libgc.a', '-pthread', '-ldl');
    for (const call of ['fork true', 'fork ./static', 'boehm ./static']) {
      const run = forkmark(`run --json r.json --collector ${call}`);
      assert.equal(run.status, 1, call);
      assert.match(run.stderr, /never loaded libgc\.so\.1.*statically/);
      assert.ok(!existsSync(path('r.json')));
    }
  });

  it('names the mistake in a wrong call', () => {
    for (const [words, message] of [
      ['run -- ./absent', /Cannot run '\.\/absent': there is no such program/],
      ['run -- ', /Name a program/],
      ['run --collector frok -- CLIENT', /Did you mean 'fork'/],
      ['run --json - -- CLIENT', /standard output is the program's/],
      ['run --json job.scm -- CLIENT job.scm', /would overwrite job\.scm/],
    ]) {
      const run = forkmark(words);
      assert.equal(run.status, 2, words);
      assert.match(run.stderr, message);
    }
    assert.deepEqual(leftovers(), []);
  });

  it('says what it needs on another system, or without the library', () => {
    writeFileSync(path('mac.cjs'), "Object.defineProperty(process, 'platform', {value: 'darwin'})");
    for (const [env, message] of [
      [{ NODE_OPTIONS: '--require ./mac.cjs' }, /needs Linux, and this is darwin/],
      [{ FORKMARK_LIBGC: path() }, /libgc\.so\.1 is not built/],
    ]) {
      const run = forkmark('run -- CLIENT', [], { env });
      assert.equal(run.status, 1);
      assert.match(run.stderr, message);
    }
  });

  it("uses the system's library for boehm, even with the folder that doctor prints on the path", () => {
    const { folder } = JSON.parse(forkmark('doctor --json').stdout).libgc;
    assert.ok(existsSync(join(folder, 'libgc.so.1')));
    assert.ok(forkmark('doctor').stdout.includes(folder));
    const { cycles } = measure('boehm', [client(), 'collect'], {
      env: { LD_LIBRARY_PATH: folder },
    });
    assert.equal(cycles.at(-1).collector, 'boehm');
  });

  it('blames a damaged library, and not the program', () => {
    writeFileSync(path('libgc.so.1'), 'junk');
    const env = { FORKMARK_LIBGC: path('') };
    const { stderr, status } = forkmark('run -- CLIENT', [], { env });
    assert.match(stderr, /does not load .*libgc\.so\.1.*Install forkmark again/);
    assert.equal(status, 1);
  });

  it('works from a folder with a space in its name', () => {
    const built = ['forkmark.node', 'gc_timer.so', 'gc_peak.so', 'libgc'].map(
      (name) => `build/Release/${name}`,
    );
    for (const part of ['package.json', 'dist', ...built]) {
      cpSync(join(root, part), path(`my kit/${part}`), { recursive: true });
    }
    symlinkSync(join(root, 'node_modules'), path('my kit/node_modules'));
    const main = MAIN.replace(root, path('my kit/'));
    const { stderr, peakMemoryBytes } = measure('boehm', [client(), 'spike'], { main });
    assert.equal(stderr, '');
    assert.ok(peakMemoryBytes > 64 * MiB);
  });
});

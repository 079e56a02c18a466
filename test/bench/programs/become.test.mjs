// `forkmark run` and the script `forkmark-run` both become the program that they are given.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readResults } from 'forkmark';
import { libgcFolder } from '../../../dist/native/libgc.js';
import { compileClient, programSandbox, until } from './support.mjs';

/** A client that prints what it has inherited. */
const INHERITOR = `#include <fcntl.h>
  #include <gc.h>
  #include <signal.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <sys/resource.h>
  #include <sys/wait.h>
  #include <unistd.h>
  int main(int count, char** words) {
    GC_INIT();
    if (count > 1) raise(SIGRTMIN + 9);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    const char* listener = getenv("LISTEN_PID");
    printf("{\\"pid\\":%d,\\"listens\\":%d,\\"files\\":%ld,", getpid(),
           listener && atoi(listener) == getpid() && fcntl(3, F_GETFD) == 0, (long)files.rlim_cur);
    printf("\\"ignoresPipe\\":%d,\\"ignoresHup\\":%d,", signal(SIGPIPE, SIG_DFL) == SIG_IGN,
           signal(SIGHUP, SIG_DFL) == SIG_IGN);
    printf("\\"blocks\\":%d,\\"hasChild\\":%d}", !(fcntl(1, F_GETFL) & O_NONBLOCK),
           waitpid(-1, NULL, WNOHANG) != -1);
  }`;
const SOCKET_ACTIVATION = 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3</dev/null';

describe('becoming a program', () => {
  const { path, client, forkmark, leftovers } = programSandbox();
  const compile = (name, input, ...flags) =>
    execFileSync('cc', ['-w', '-xc', '-', '-o', path(name), ...flags], { input });
  const collectorsIn = (log) =>
    readFileSync(path(log), 'utf8')
      .trim()
      .split('\n')
      .flatMap((line) => JSON.parse(line).collector ?? []);

  function script(command, { through = 'exec "$@"', env, folder = libgcFolder() } = {}) {
    const args = ['-c', through, 'sh', join(folder, 'forkmark-run'), ...command];
    const options = { cwd: path(), env: { ...process.env, ...env }, encoding: 'utf8' };
    return spawnSync('sh', args, options);
  }
  const LAUNCHERS = {
    'forkmark run': (command, options) => forkmark('run --', command, options),
    'forkmark-run': script,
  };

  for (const [name, launch] of Object.entries(LAUNCHERS)) {
    it(`${name} leaves it the process id and the sockets, and nothing of its own`, () => {
      compile('inheritor', INHERITOR, '-lgc');
      const run = launch(['./inheritor'], { through: SOCKET_ACTIVATION });
      const { pid, listens, ignoresPipe, blocks, hasChild } = JSON.parse(run.stdout);
      assert.deepEqual([pid, listens, ignoresPipe, blocks, hasChild], [run.pid, 1, 0, 1, 0]);
      assert.equal(run.stderr, '');
    });

    it(`${name} wins over an RPATH`, () => {
      const system = execFileSync('cc', ['-print-file-name=libgc.so'], { encoding: 'utf8' });
      compileClient(path('pinned'), '-lgc', `-Wl,--disable-new-dtags,-rpath,${dirname(system)}`);
      const run = launch(['./pinned', 'collect'], { env: { FORKMARK_LOG: 'log' } });
      assert.deepEqual([run.status, run.stderr], [0, '']);
      assert.deepEqual(collectorsIn('log'), ['fork', 'fork']);
    });

    it(`${name} refuses a program that can never load the library`, () => {
      compileClient(path('own-boehm'), '-l:libgc.a', '-pthread', '-ldl');
      compile('static', 'int main() { puts("hi"); }', '-static');
      compile('no-client', 'int main() { puts("hi"); }');
      for (const [program, reason] of [
        ['./own-boehm', /linked statically/],
        ['./static', /is linked statically/],
        ['./no-client', /does not use the Boehm collector/],
      ]) {
        const { status, stdout, stderr } = launch([program, 'hi']);
        assert.deepEqual([status, stdout], [1, ''], program);
        assert.match(stderr, /never loads libgc\.so\.1/);
        assert.match(stderr, reason);
      }
    });
  }

  it('forkmark-run also keeps ignored signals and the limit on open files', () => {
    compile('inheritor', INHERITOR, '-lgc');
    const run = script(['./inheritor'], { through: `trap '' HUP; ulimit -Sn 200; exec "$@"` });
    const { ignoresHup, files } = JSON.parse(run.stdout);
    assert.deepEqual([ignoresHup, files], [1, 200]);
  });

  it('forkmark-run refuses a set-id program, and a damaged library', () => {
    copyFileSync(client(), path('set-id'));
    chmodSync(path('set-id'), 0o4755);
    copyFileSync(join(libgcFolder(), 'forkmark-run'), path('forkmark-run'));
    writeFileSync(path('libgc.so.1'), 'junk');
    for (const [{ status, stdout, stderr }, message] of [
      [script(['./set-id', 'hi']), /is set-id/],
      [script([client(), 'hi'], { folder: path() }), /libgc\.so\.1 is missing, damaged/],
    ]) {
      assert.deepEqual([status, stdout], [1, '']);
      assert.match(stderr, message);
    }
  });

  it('gives the status of a real-time signal, with Node beside the program too', () => {
    compile('inheritor', INHERITOR, '-lgc');
    for (const flags of ['', '--json r.json ']) {
      const run = forkmark(`run ${flags}-- ./inheritor die`, [], { through: '"$@"; echo $?' });
      assert.equal(run.stdout, '171\n');
    }
    assert.match(readResults(path('r.json')).warnings.join(), /status 171/);
  });

  it('keeps socket activation working with Node beside the program', () => {
    compile('inheritor', INHERITOR, '-lgc');
    const run = forkmark('run --json r.json -- ./inheritor', [], { through: SOCKET_ACTIVATION });
    assert.equal(JSON.parse(run.stdout).listens, 1);
  });

  it('logs to a standard error that is a socket', () => {
    for (const flags of ['--collector boehm', '--collector fork', '--json r.json']) {
      const env = { FORKMARK_LOG: '/dev/stderr' };
      assert.match(
        forkmark(`run ${flags} -- CLIENT collect`, [], { env }).stderr,
        /"event":"cycle"/,
      );
    }
  });

  it('says so if a wrapper starts no client, and only then', async () => {
    const wrapped = (line) => forkmark('run -- sh -c', [line, client()]);
    const good = wrapped('exec "$0" pid');
    assert.deepEqual([good.stdout, good.stderr], [`${good.pid}\n`, '']);
    for (const line of ['exit 3', 'exec env -i "$0" fail']) {
      const { status, stderr } = wrapped(line);
      assert.equal(status, 3);
      assert.match(stderr, /'sh' never loaded libgc\.so\.1/);
    }
    await until(() => leftovers().length === 0);
  });
});

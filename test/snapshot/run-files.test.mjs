import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { snapshot } from 'forkmark';
import { armFault, cleanUpAfterEach } from '../support/heaps.mjs';
import { canCloneRuntime, clonesOf, folderPerTest, until } from './support.mjs';

const { run } = snapshot;

function callLibc(funcName, retType, paramsType, ...paramsValue) {
  const ffi = createRequire(import.meta.url)('ffi-rs');
  ffi.open({ library: 'libc', path: 'libc.so.6' });
  const typeOf = (name) => ffi.DataType[name];
  const types = { retType: typeOf(retType), paramsType: paramsType.map(typeOf) };
  return ffi.load({ library: 'libc', funcName, ...types, paramsValue });
}

(canCloneRuntime ? describe : describe.skip)("the parent's open files in a run", () => {
  const folder = folderPerTest();
  const opened = [];
  cleanUpAfterEach();
  const shell = (script, options) =>
    execFileSync('sh', ['-c', script], { cwd: folder(), encoding: 'utf8', ...options });
  afterEach(() => {
    for (const fd of opened.splice(0)) fs.closeSync(fd);
  });
  function open(name, flags, content) {
    const path = join(folder(), name);
    if (content !== undefined) fs.writeFileSync(path, content);
    opened.push(fs.openSync(path, flags));
    return { path, fd: opened.at(-1) };
  }
  const refuses = (fn, path) =>
    assert.rejects(run(fn), (error) => {
      assert.equal(error.code, 'ERR_RUN_UNSUPPORTED', error.message);
      return error.message.includes(`change ${path},`);
    });

  it("can be read, without moving the parent's offset", async () => {
    const { path, fd } = open('file', 'r+', 'abcd');
    const next = (from = fd) => {
      const byte = Buffer.alloc(1);
      fs.readSync(from, byte);
      return String(byte);
    };
    next();
    assert.deepEqual(await run(() => [next(), next(fs.openSync(path, 'r+'))]), ['b', 'a']);
    assert.equal(next(), 'b');
  });

  for (const [how, change] of Object.entries({
    'a write': ({ fd }) => fs.writeSync(fd, 'X'),
    'a write at a position': ({ fd }) => fs.writeSync(fd, 'X', 2),
    'a write on the thread pool': ({ fd }) => fs.write(fd, 'X', () => {}),
    'a second descriptor': ({ path }) => fs.writeSync(fs.openSync(path, 'r+'), 'X'),
    'a nested run': ({ fd }) => run(() => fs.writeSync(fd, 'X')),
    truncation: ({ fd }) => fs.ftruncateSync(fd),
    'its path': ({ path }) => fs.writeFileSync(path, 'X'),
    deletion: ({ path }) => fs.unlinkSync(path),
    'deletion of its folder': () => fs.rmSync(folder(), { recursive: true }),
    'a rename': ({ path }) => fs.renameSync(path, `${path}.old`),
    'a rename over it': ({ path }) => {
      fs.writeFileSync(`${path}.new`, 'X');
      fs.renameSync(`${path}.new`, path);
    },
    'a rename of its folder': () => fs.renameSync(folder(), `${folder()}.old`),
    "the C library's streams": ({ path }) =>
      callLibc('fopen', 'External', ['String', 'String'], path, 'w'),
    'a child that empties it': () => shell('echo X > data'),
    'a child that appends': ({ path }) => shell(`cd /; echo X >> '${path}'`),
    'a child that opens it for update': () => shell('echo X 1<> data'),
    'a child that follows a link': () => shell('ln -s data link; echo X > link'),
    'a child that opens its descriptor again': () => shell('exec 7< data; echo X > /dev/fd/7'),
    'a link to a descriptor': () => shell('exec < data; ln -s /dev/stdin l; echo X > .//l'),
    'a long link': () => shell(`ln -s ${'./'.repeat(1500)} l; echo X > l/l/data`),
    'a detour through /proc': () =>
      shell('exec 7< data; echo X > /proc/net/../../thread-self/../../fd/7'),
    "a child's output": ({ fd }) => shell('echo X', { stdio: ['ignore', fd] }),
    'a child that deletes it': () => shell('rm -r "$PWD"'),
    'a child that renames over it': () => shell('sed -i s/a/X/ data'),
    'a child that renames its folder': () => shell('mv "$PWD" "$PWD.old"'),
    'a child that swaps its folder with another': () => {
      const [call, exchange] = [{ x64: 316, arm64: 276 }[process.arch], 2];
      shell(`perl -e 'syscall ${call}, 0, $ARGV[0], 0, $ARGV[1], ${exchange}' "$PWD.other" "$PWD"`);
    },
    'a child with no environment': () => shell('truncate -s 1 data', { env: {} }),
    'a child that is not awaited': ({ path }) => void execFile('cp', [process.execPath, path]),
    "a nested run's child": () => run(() => shell('echo X > data')),
  })) {
    it(`cannot be changed by ${how}, and the error names the file`, async () => {
      const file = open('data', 'r+', 'abcd');
      await refuses(() => change(file), file.path);
      assert.equal(fs.readFileSync(file.path, 'utf8'), 'abcd');
    });
  }

  it('leave other files free, one that takes the number of a closed file too', async () => {
    const { fd } = open('data', 'r+', 'abcd');
    const other = join(folder(), 'other');
    await run(() => {
      fs.closeSync(fd);
      fs.writeFileSync(`${other}.new`, 'X');
      fs.renameSync(`${other}.new`, other);
      execFileSync('sh', ['-c', 'echo Y >> "$0"', other]);
    });
    assert.equal(fs.readFileSync(other, 'utf8'), 'XY\n');
  });

  it('can be read by a child, which may change what is beside them', async () => {
    open('data', 'r+', 'abcd');
    const script =
      'cp data a; mv a b; ln -s data link; rm link; ln -s l l; mv b l/b 2>&-; rm l; mkdir c; mv c d; mv b d; mv d/b "$PWD"; mv -n b data; cat b > /dev/null; ls';
    assert.equal(await run(() => shell(script)), 'b\nd\ndata\n');
  });

  it("let no signal interrupt a child's calls on other files", async () => {
    open('data', 'r+', 'abcd');
    // Perl's handlers do not restart calls, and it does not repeat an open or an unlink.
    const script = `
      $SIG{USR1} = sub { $signals++ };
      $own = $$;
      $sender = fork or do { select undef, undef, undef, 1e-5 while kill USR1, $own; exit };
      while ($signals < 2000) { open(F, ">other") && unlink("other") or $failures++ }
      kill KILL, $sender;
      print 0 + $failures`;
    const perl = () => execFileSync('perl', ['-e', script], { cwd: folder(), encoding: 'utf8' });
    assert.equal(await run(perl), '0');
  });

  (process.arch === 'x64' ? it : it.skip)(
    "let only a signal that has a handler end a child's wait on a socket",
    async () => {
      open('data', 'r+', 'abcd');
      const script = `
      use Socket;
      $SIG{USR1} = sub {};
      socketpair A, B, AF_UNIX, SOCK_STREAM, 0;
      setsockopt A, SOL_SOCKET, SO_RCVTIMEO, pack 'l!l!', 30, 0;
      sub asleep { do { open S, "/proc/$own/stat" } until <S> =~ /\\) S / }
      $own = $$;
      fork or do { asleep; kill WINCH, $own; asleep; syswrite B, 'a'; sysread B, $_, 1; asleep; kill USR1, $own; exit };
      for (1, 2) { print sysread(A, $byte, 1) ? $byte : $!{EINTR} && 'interrupted'; syswrite A, 'b' }`;
      const perl = () => execFileSync('perl', ['-e', script], { encoding: 'utf8' });
      assert.equal(await run(perl), 'ainterrupted');
    },
  );

  it('let a child be stopped, continued and ended by signals', async () => {
    open('data', 'r+', 'abcd');
    const script = `
      (while :; do echo >> ticks; done) & until [ -s ticks ]; do :; done
      kill -STOP $!; until grep -q '^State:.[tT]' /proc/$!/status; do :; done
      sleep 0.1; rm ticks; sleep 0.1; ls
      kill -CONT $!; until [ -s ticks ]; do :; done
      kill -TERM $!; wait $!; echo $?`;
    assert.equal(await run(() => shell(script, { stdio: 'pipe' })), 'data\n143\n');
  });

  it('refuse a child that would trace another, which could not work', async () => {
    open('data', 'r+', 'abcd');
    const ptrace = { x64: 101, arm64: 117 }[process.arch];
    await assert.rejects(
      run(() => shell(`perl -e 'syscall(${ptrace}, 0, 0, 0, 0)'`)),
      { code: 'ERR_RUN_UNSUPPORTED', message: /a program that could not be kept/ },
    );
  });

  it('leave no process behind, however the run ends', async () => {
    const { path } = open('data', 'r+', 'abcd');
    const stop = new AbortController();
    process.once('SIGUSR2', () => stop.abort());
    const parent = process.pid;
    const hang = () => shell(`kill -USR2 ${parent}; sleep 60`);
    const ends = await Promise.allSettled([
      run(() => 1),
      run(() => shell(`rm '${path}'`)),
      run(() => process.kill(process.pid, 'SIGKILL')),
      run(hang, { signal: stop.signal }),
    ]);
    assert.deepEqual(
      ends.map(({ value, reason }) => value ?? reason.code),
      [1, 'ERR_RUN_UNSUPPORTED', 'ERR_RUN_DIED', DOMException.ABORT_ERR],
    );
    await until('the end of every child', () => clonesOf().length === 0);
  });

  it('leave other files free in a run that has no descriptor to spare', async () => {
    open('data', 'r+', 'abcd');
    const other = open('other', 'r', 'abcd').path;
    await run(() => {
      execFileSync('prlimit', [`--pid=${process.pid}`, '--nofile=3:']);
      fs.unlinkSync(other);
    });
    assert.ok(!fs.existsSync(other));
  });

  it('refuse a path that is too long to follow', async () => {
    const { path } = open('data', 'r+', 'abcd');
    const script = `mkdir d; ln -s ${'d/../'.repeat(800)} l; echo X > l/l/data`;
    await assert.rejects(
      run(() => shell(script)),
      { code: 'ERR_RUN_UNSUPPORTED' },
    );
    assert.equal(fs.readFileSync(path, 'utf8'), 'abcd');
  });

  describe('where no program can be watched', () => {
    const unwatched = (path) => ({
      code: 'ERR_RUN_UNSUPPORTED',
      message: new RegExp(`a program that could not be kept from changing ${path},`),
    });

    it('keep a run from starting one, but not from other work', async () => {
      const { path } = open('data', 'r+', 'abcd');
      armFault('changeWatch', 1);
      await assert.rejects(
        run(() => shell('echo X > data')),
        unwatched(path),
      );
      assert.equal(await run(() => run(() => fs.readFileSync(path, 'utf8'))), 'abcd');
    });

    it("keep a nested run from starting one, if the outer run's watch does not know them", async () => {
      open('data', 'r+', 'abcd');
      const inner = join(folder(), 'inner');
      const nested = () => {
        open('inner', 'r+', 'abcd');
        return run(() => shell('echo X > inner'));
      };
      await assert.rejects(run(nested), unwatched(inner));
      assert.equal(fs.readFileSync(inner, 'utf8'), 'abcd');
    });
  });

  for (const flags of ['a', 'a+', 'w']) {
    it(`take the lines of both processes, as a log opened with '${flags}'`, async () => {
      open('data', 'r+', '');
      const { path, fd } = open('log', flags);
      fs.writeSync(fd, 'before ');
      await run(() => fs.writeSync(fd, 'inside '));
      fs.writeSync(fd, 'after');
      assert.equal(fs.readFileSync(path, 'utf8'), 'before inside after');
    });
  }

  for (const [state, isOpen, keepBusy] of [
    ['is opening', false, (log) => (log._construct = () => {})],
    ['is writing', true, (log) => (log._write = () => {})],
  ]) {
    const busyLog = async (flags) => {
      const log = fs.createWriteStream(join(folder(), 'log'), { flags, encoding: 'hex' });
      if (isOpen) opened.push(...(await once(log, 'open')));
      keepBusy(log);
      log.write('70');
      delete log._write;
      return log;
    };

    it(`take a run's lines through a stream that the parent ${state}`, async () => {
      const log = await busyLog('a');
      await run(() => {
        log.write('61');
        log.write('62');
        fs.createWriteStream(join(folder(), 'own')).end('own');
      });
      const read = (name) => fs.readFileSync(join(folder(), name), 'utf8');
      assert.deepEqual([read('log'), read('own')], ['ab', 'own']);
    });

    if (isOpen) continue;
    it('refuse a stream that the parent has yet to empty and open', async () => {
      const log = await busyLog('w');
      await assert.rejects(
        run(() => log.write('61')),
        { code: 'ERR_RUN_UNSUPPORTED', message: /log, which its parent was still opening/ },
      );
    });
  }

  it('are mapped privately, where the parent has a shared mapping', async () => {
    const { path, fd } = open('mapped', 'r+', 'abcd');
    const [readAndWrite, shared] = [3, 1];
    const types = ['U64', 'U64', 'I32', 'I32', 'I32', 'U64'];
    const pointer = callLibc('mmap', 'External', types, 0, 4, readAndWrite, shared, fd, 0);
    const seen = await run(() => {
      const bytes = Buffer.alloc(4);
      callLibc('memset', 'External', ['External', 'I32', 'U64'], pointer, 'X'.charCodeAt(0), 2);
      callLibc('memcpy', 'External', ['U8Array', 'External', 'U64'], bytes, pointer, 4);
      return String(bytes);
    });
    callLibc('munmap', 'I32', ['External', 'U64'], pointer, 4);
    assert.deepEqual([seen, fs.readFileSync(path, 'utf8')], ['XXcd', 'abcd']);
  });
});

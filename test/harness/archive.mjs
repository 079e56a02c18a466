// Uses an archive of libgc as docs/deploy.md tells a user to.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';
import { gnuTool } from '../../scripts/package/compilers.mjs';
import { qemu } from './other-hosts.mjs';

/** Unpacks the archive beside itself. */
export function checkArchive(arch, archive) {
  const folder = mkdtempSync(join(dirname(archive), 'archive-'));
  const [program, log, lib] = ['program', 'log', 'lib'].map((name) => join(folder, name));
  const run = ([name, ...args], variables) => {
    const env = { ...process.env, ...variables };
    return execFileSync(name, args, { cwd: root, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  };

  function stress(what, command, expected) {
    rmSync(log, { force: true });
    assert.equal(run(command, { FORKMARK_LOG: log, FORKMARK_STRESS: '1' }), expected, what);
    const lines = readFileSync(log, 'utf8').trim().split('\n');
    const events = lines.map((line) => JSON.parse(line));
    const inClones = events.filter(({ clonePid }) => clonePid > 0);
    assert.ok(inClones.length > 0 && events.every(({ fallback }) => !fallback), what);
    console.log(`The archive for ${arch} works ${what}: ${inClones.length} marks in clones`);
  }

  run(['tar', '--extract', '--strip-components=1', '--file', archive, '--directory', folder]);
  const names = run([
    gnuTool(arch, 'nm'),
    '-j',
    '--extern-only',
    '--defined-only',
    `${lib}/libgc.a`,
  ]);
  assert.deepEqual(
    names.split('\n').filter((name) => !name.startsWith('GC_')),
    [],
  );

  const source = 'test/package/static-client';
  const flags = run(['pkg-config', '--static', '--libs', 'bdw-gc'], {
    PKG_CONFIG_PATH: `${lib}/pkgconfig`,
  });
  const compiler = arch === 'x64' ? 'cc' : gnuTool(arch, 'gcc');
  run([compiler, '-O1', '-static', `${source}.c`, '-o', program, ...flags.split(' ')]);
  stress('linked statically', [...(arch === 'x64' ? [] : qemu()), program], '500500');
  if (arch !== 'x64') return;

  run(['cc', '-O1', `${source}.c`, '-o', program, '-lgc']);
  stress('through forkmark-run', [join(folder, 'bin/forkmark-run'), program], '500500');

  run(['crystal', 'build', '--static', '--no-debug', `${source}.cr`, '-o', program], {
    CRYSTAL_LIBRARY_PATH: lib,
    CRYSTAL_CACHE_DIR: join(folder, 'cache'),
  });
  stress('in a static Crystal program', [program], '49900000');
}

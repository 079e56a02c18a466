// Brings a checkout up to date: dependencies, the native code and dist/.
// `--test` adds the test builds, and `--no-addon` leaves out the native code.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { allSources, gypEnvironment, root, writeLayoutHeader } from './native-files.mjs';
import { run } from './run.mjs';

// Standard output belongs to the command that follows the build.
const toStandardError = { stdio: ['ignore', 2, 2] };
const modifiedMs = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const runTool = (path, ...args) =>
  run(process.execPath, [join(root, 'node_modules', path), ...args], {
    ...toStandardError,
    env: gypEnvironment(),
  });

function installDependencies() {
  if (modifiedMs('node_modules/.package-lock.json') >= modifiedMs('package-lock.json')) return;
  run('npm ci --ignore-scripts --include=dev', [], { ...toStandardError, shell: true });
}

function buildAddon() {
  const stampPath = join(root, 'build/configured.json');
  const configured = existsSync(stampPath) ? readFileSync(stampPath, 'utf8') : '{}';
  const wanted = {
    // Test builds stay on once asked for, so that switching scripts does not recompile.
    test: process.argv.includes('--test') || JSON.parse(configured).test === true,
    werror: Boolean(process.env.CI),
    sources: allSources(),
    gypModifiedMs: modifiedMs('binding.gyp'),
  };
  const gyp = (...args) => runTool('node-gyp/bin/node-gyp.js', '--loglevel=error', ...args);
  if (JSON.stringify(wanted) !== configured) {
    gyp(
      'configure',
      '--',
      `-Dforkmark_test=${+wanted.test}`,
      `-Dforkmark_werror=${+wanted.werror}`,
    );
    writeFileSync(stampPath, JSON.stringify(wanted));
  }
  writeLayoutHeader();
  gyp('build', '--jobs=max', ...(process.platform === 'win32' ? [] : ['--', '--silent']));
}

function compileTypeScript() {
  const sources = readdirSync(join(root, 'src'), { recursive: true });
  const newestMs = Math.max(...sources.map((file) => modifiedMs(join('src', file))));
  if (modifiedMs('build/compiled') > newestMs && modifiedMs('dist/index.js') > 0) return;
  rmSync(join(root, 'dist'), { recursive: true, force: true });
  runTool('typescript/bin/tsc');
  run(process.execPath, [join(root, 'scripts/build/bundle-flame-graph.mjs')], toStandardError);
  mkdirSync(join(root, 'build'), { recursive: true });
  writeFileSync(join(root, 'build/compiled'), '');
}

installDependencies();
if (!process.argv.includes('--no-addon')) buildAddon();
compileTypeScript();

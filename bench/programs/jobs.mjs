// Work for Debian's programs that use the Boehm collector: how each job is prepared, and run.
import { spawnSync } from 'node:child_process';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';
import { catalogue } from './catalogue.mjs';

export const outFolder = join(root, '.cache/programs');
const source = (name) => join(root, 'bench/programs/jobs', name);
const out = (name) => join(outFolder, name);

/** Keeps the programs away from the user's own settings and caches. */
export const environment = {
  ...process.env,
  HOME: outFolder,
  XDG_CACHE_HOME: outFolder,
  XDG_CONFIG_HOME: outFolder,
  LC_ALL: 'C.UTF-8',
  GUILE_AUTO_COMPILE: '0',
};

/** Compiles a file of jobs/ unless that is done, and returns the product's path. */
function compiled(sourceName, productName, commandFor) {
  const [from, to] = [source(sourceName), out(productName)];
  if (statSync(to, { throwIfNoEntry: false })?.mtimeMs > statSync(from).mtimeMs) return to;
  const [program, ...args] = commandFor(from, to);
  const { status, stdout, stderr, error } = spawnSync(program, args, { env: environment });
  if (status !== 0) throw new Error(`${sourceName} did not compile. ${error ?? stdout + stderr}`);
  return to;
}

// Their libraries are not among what the package depends on.
const CRYSTAL_FLAGS = ['-Dwithout_openssl', '-Dwithout_zlib'];

const crystal = (name) =>
  compiled(`${name}.cr`, name, (from, to) => [
    ...['crystal', 'build', '--release', ...CRYSTAL_FLAGS],
    ...['-o', to, from],
  ]);

const quoted = JSON.stringify;
const guile = (...args) => ['guile', '--no-auto-compile', ...args];
const ecl = (...forms) => ['ecl', '--norc', ...forms.flatMap((form) => ['--eval', form])];

/**
 * `command` takes the value of `small` or of `full`, and first prepares what it needs. A job with a
 * `path` is a server, which gets its port as one more argument.
 */
export const JOBS = {
  nix: {
    title: 'Nix: a package set',
    needs: ['nix-instantiate', 'nix-bin'],
    small: 500,
    full: 25_000,
    command: (size) => [
      ...['nix-instantiate', '--eval', '--strict', '--readonly-mode', '--store', 'dummy://'],
      ...['--arg', 'size', size, source('packages.nix')],
    ],
  },
  crystal: {
    title: 'Crystal: a search index, with `WeakRef`',
    needs: ['crystal', 'crystal'],
    small: 3000,
    full: 300_000,
    command: (size) => [crystal('index'), size],
  },
  'crystal-server': {
    title: 'Crystal: an HTTP server under load',
    needs: ['crystal', 'crystal'],
    small: 2000,
    full: 200_000,
    command: (size) => [crystal('server'), size],
  },
  'crystal-clients': {
    title: 'Crystal: that HTTP server, seen by its clients',
    needs: ['crystal', 'crystal'],
    small: 2000,
    full: 200_000,
    path: '/next',
    command: (size) => [crystal('server'), size],
  },
  'crystal-compiler': {
    title: "Crystal's compiler: typing that server",
    needs: ['crystal', 'crystal'],
    small: 'index.cr',
    full: 'server.cr',
    command: (file) => ['crystal', 'tool', 'hierarchy', ...CRYSTAL_FLAGS, source(file)],
  },
  guile: {
    title: 'Guile: rewriting, with threads and weak tables',
    needs: ['guile', 'guile-3.0'],
    small: 2000,
    full: 120_000,
    command(size) {
      const code = compiled('rewrite.scm', 'rewrite.go', (from, to) =>
        guile('-c', `(compile-file ${quoted(from)} #:output-file ${quoted(to)})`),
      );
      return guile('-c', `(load-compiled ${quoted(code)})`, size);
    },
  },
  'guile-library': {
    title: "Guile's compiler: its own library",
    needs: ['guile', 'guile-3.0'],
    small: 1,
    full: 4,
    command: (modules) => guile(source('compile.scm'), modules),
  },
  ecl: {
    title: 'ECL: persistent trees, with threads and weak tables',
    needs: ['ecl', 'ecl'],
    small: 4000,
    full: 350_000,
    command(size) {
      const code = compiled('accounts.lisp', 'accounts.fas', (from, to) =>
        ecl(`(ext:quit (if (compile-file ${quoted(from)} :output-file ${quoted(to)}) 0 1))`),
      );
      return ecl(`(load ${quoted(code)} :verbose nil)`, `(main ${size})`, '(ext:quit)');
    },
  },
  neko: {
    title: 'Neko: a social graph, with threads',
    needs: ['neko', 'neko'],
    small: 4000,
    full: 500_000,
    command: (size) => [
      'neko',
      compiled('graph.neko', 'graph.n', (from) => ['nekoc', '-o', outFolder, from]),
      size,
    ],
  },
  poke: {
    title: 'poke: decoding packets',
    needs: ['poke', 'poke'],
    small: 200,
    full: 20_000,
    command: (size) => ['poke', '-L', source('packets.pk'), size],
  },
  w3m: {
    title: 'w3m: laying out tables',
    needs: ['w3m', 'w3m'],
    small: 20,
    full: 1500,
    command(sections) {
      const page = out(`catalogue-${sections}.html`);
      writeFileSync(page, catalogue(sections));
      return ['w3m', '-dump', '-cols', '100', page];
    },
  },
};

/** The job's command line, ready to run. */
export function prepare(job, size) {
  const [program, packages] = job.needs;
  if (spawnSync('sh', ['-c', 'command -v "$0"', program]).status !== 0)
    throw new Error(`${program} was not found. To install it: apt install ${packages}`);
  mkdirSync(outFolder, { recursive: true });
  return job.command(job[size]).map(String);
}

// What the scripts that build for another platform share.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { root, sourcesTagged, writeLayoutHeader } from '../build/native-files.mjs';
import { run } from '../build/run.mjs';

/** Ends the script, saying how to get the program, unless it can be started. */
export function requireProgram(program, versionArgument, howToInstall) {
  if (!spawnSync(program, [versionArgument], { stdio: 'ignore' }).error) return;
  console.error(`This needs \`${program}\` on the PATH. ${howToInstall}`);
  process.exit(1);
}

/** Fetches an npm package into .cache/, whatever platform it is for. Returns its path from the root. */
export function cachedPackage(name, version) {
  const prefix = `.cache/npm/${name}-${version}`;
  const folder = `${prefix}/node_modules/${name}`;
  if (!existsSync(join(root, prefix, 'node_modules/.package-lock.json'))) {
    const quietly = ['--no-audit', '--no-fund', '--no-bin-links', '--loglevel=error'];
    const anyPlatform = ['--force', '--ignore-scripts'];
    run('npm', ['install', '--prefix', prefix, ...anyPlatform, ...quietly, `${name}@${version}`]);
  }
  return folder;
}

export const nodeApiHeaders = () => cachedPackage('node-api-headers', '1.5.0');

const gyp = readFileSync(join(root, 'binding.gyp'), 'utf8');

/** The first list of that name in binding.gyp. */
export function gypList(name) {
  const [, list] = new RegExp(`'${name}': \\[(.*?)\\]`, 's').exec(gyp);
  return [...list.matchAll(/'(.+?)'/g)].map(([, item]) => item);
}

/** The flags of binding.gyp, with every warning an error. */
export function addonFlags() {
  const defines = gypList('defines').map((name) => `-D${name}`);
  return [
    ...['-std=c++20', '-O2', '-Wall', '-Wextra', '-Werror', ...defines],
    ...['-Inative', `-I${writeLayoutHeader()}`],
    ...['-isystem node_modules/node-addon-api', `-isystem ${nodeApiHeaders()}/include`],
  ];
}

/**
 * The addon's sources with these tags, joined into a few files in `folder`. Most of the time for a
 * source goes into its headers. The price is that private names must not clash.
 */
export function joinedSources(folder, ...tags) {
  const partOf = (source) =>
    (/_test\b|_release\b/.exec(source) ?? /binding/.exec(source))?.[0] ?? 'rest';
  const sources = sourcesTagged(...tags);
  mkdirSync(join(root, folder), { recursive: true });
  return [...new Set(sources.map(partOf))].map((part) => {
    const own = sources.filter((source) => partOf(source) === part);
    const path = `${folder}/${part}.cc`;
    writeIfChanged(
      path,
      own.map((source) => `#include <${relative('native', source)}>\n`).join(''),
    );
    return path;
  });
}

export const objectIn = (folder, source) => `${folder}/objects/${source}.o`;

/**
 * Builds `libraries`, each `{ name, sources, flags, linkFlags }`, into `folder`. Only what has changed is
 * compiled again. All paths are from the package root.
 */
export function buildLibraries({ folder, compiler, flags, libraries }) {
  const objectOf = (source) => objectIn(folder, source);
  const rules = libraries.map(({ name, sources, flags: own = [], linkFlags }) =>
    [
      `all: ${folder}/${name}`,
      `${folder}/${name}: ${sources.map(objectOf).join(' ')} ${folder}/Makefile`,
      `\t${compiler} -shared -o $@ $(filter %.o,$^) ${linkFlags.join(' ')}`,
      `${folder}/${name}: OWN = ${own.join(' ')}`,
      `-include ${sources.map((source) => `${objectOf(source)}.d`).join(' ')}`,
    ].join('\n'),
  );
  const compile = `${compiler} ${flags.join(' ')}`;
  const objectRule = [
    `${objectOf('%')}: % ${folder}/command`,
    '\t@mkdir -p $(@D)',
    `\t${compile} $(OWN) -MMD -MP -MF $@.d -c $< -o $@`,
  ];
  mkdirSync(join(root, folder), { recursive: true });
  writeIfChanged(`${folder}/command`, compile);
  writeIfChanged(`${folder}/Makefile`, `${[...rules, ...objectRule].join('\n')}\n`);
  const jobs = `--jobs=${availableParallelism()}`;
  run('make', [
    '--silent',
    '--no-builtin-rules',
    '--keep-going',
    jobs,
    `--file=${folder}/Makefile`,
  ]);
}

function writeIfChanged(path, text) {
  const file = join(root, path);
  if (!existsSync(file) || readFileSync(file, 'utf8') !== text) writeFileSync(file, text);
}

// Tells binding.gyp and the cross-compiling scripts what to compile.
//
//   node scripts/build/native-files.mjs layout             writes layout.h and prints its folder
//   node scripts/build/native-files.mjs has-glibc          1 or 0
//   node scripts/build/native-files.mjs common OS          the library that every addon for that OS links
//   node scripts/build/native-files.mjs addon OS TAG...    the other sources of the addon with these tags
//   node scripts/build/native-files.mjs libgc TAG...       the sources of libgc.so.1 with these tags
//
// A file name's last part is its tag: _posix or _win by OS family; _linux, or _portable for any
// other POSIX system; _test in the test build, or _release outside it. A _test file may lie in
// test/native/, in the folder that it would have in native/.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const nodePrefix = dirname(dirname(process.execPath));

const TAG = /_(posix|win|linux|portable|test|release)\.cc$/;

const OUTSIDE_ADDON = /native\/(libgc|meters)\//;
const IN_LIBGC =
  /native\/(libgc\/|freeze\/(huge_pages|marking_clone)|os\/(child|clock|faults|imports|memory_(linux|posix)|seccomp|threads_linux))/;

const filesIn = (folder, ending) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((file) => file.endsWith(ending))
    .map((file) => `${folder}/${file.replaceAll('\\', '/')}`);

/** Paths from the package root, with forward slashes. An installed package has no tests. */
export function allSources() {
  const hooks = existsSync(join(root, 'test/native')) ? filesIn('test/native', '_test.cc') : [];
  return [...filesIn('native', '.cc'), ...hooks].sort();
}

/** The tag `any` selects untagged files. */
const tagged = (tags) => allSources().filter((file) => tags.includes(TAG.exec(file)?.[1] ?? 'any'));

/** The addon's sources. */
export const sourcesTagged = (...tags) => tagged(tags).filter((file) => !OUTSIDE_ADDON.test(file));

export const libgcSourcesTagged = (...tags) => tagged(tags).filter((file) => IN_LIBGC.test(file));

/** Translates src/base/layout.ts and returns the folder to include, from the package root. */
export function writeLayoutHeader() {
  const source = readFileSync(join(root, 'src/base/layout.ts'), 'utf8');
  const lines = ['// Generated from src/base/layout.ts.', '#pragma once', '#include <cstdint>'];
  for (const [, name, body] of source.matchAll(/const enum (\w+) \{(.*?)^\}/gms)) {
    lines.push(`namespace forkmark::${name} {`);
    for (const [, member, value] of body.matchAll(/^ {2}(\w+) = (.+),/gm)) {
      lines.push(`inline constexpr uint32_t ${member} = ${value};`);
    }
    lines.push('}');
  }
  const folder = 'build/generated';
  const path = join(root, folder, 'layout.h');
  const text = `${lines.join('\n')}\n`;
  mkdirSync(join(root, folder), { recursive: true });
  // An untouched file keeps incremental builds incremental.
  if (!existsSync(path) || readFileSync(path, 'utf8') !== text) writeFileSync(path, text);
  return folder;
}

/** The environment for node-gyp: it downloads headers unless told of those that came with Node. */
export function gypEnvironment() {
  const hasHeaders = existsSync(join(nodePrefix, 'include/node/node_api.h'));
  return hasHeaders ? { npm_config_nodedir: nodePrefix, ...process.env } : process.env;
}

/** A linker takes from a library only what is referred to, and nothing refers to these. */
const registersItself = (file) => /^native\/(collect\/|binding\/addon\.cc$)/.test(file);

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [command, system, ...tags] = process.argv.slice(2);
  const shared = sourcesTagged('any', system === 'win' ? 'win' : 'posix');
  const commands = {
    layout: () => [writeLayoutHeader()],
    common: () => shared.filter((file) => !registersItself(file)),
    addon: () => [...shared.filter(registersItself), ...sourcesTagged(...tags)],
    libgc: () => libgcSourcesTagged(system, ...tags),
    'has-glibc': () => [process.report.getReport().header.glibcVersionRuntime ? 1 : 0],
  };
  console.log(commands[command]().join('\n'));
}

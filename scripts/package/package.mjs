// Packs forkmark with prebuilt binaries for every platform, and prints the tarball's path. Beside it
// go the archives of libgc for hosts without Node.
import { cpSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { root } from '../build/native-files.mjs';
import { run } from '../build/run.mjs';
import { packArchive } from './archive.mjs';
import { CPUS } from './compilers.mjs';
import { prebuild } from './prebuild.mjs';

const { packDestination } = new Command('npm run package --')
  .option('--pack-destination <folder>', 'where the tarball and the archives go', '.')
  .parse()
  .opts();
// npm runs a script in the package's root, wherever it was typed.
const destination = resolve(process.env.INIT_CWD ?? '.', packDestination);
mkdirSync(destination, { recursive: true });

const binaries = prebuild();
const stage = join(root, '.cache/package');
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
rmSync(stage, { recursive: true, force: true });
for (const path of [...manifest.files, 'README.md', 'LICENSE'])
  cpSync(join(root, path), join(stage, path), { recursive: true });
for (const [path, file] of binaries) cpSync(resolve(root, file), join(stage, 'prebuilds', path));

// pnpm refuses or warns of a package with an install script, or with binding.gyp at its top.
renameSync(join(stage, 'binding.gyp'), join(stage, 'native/binding.gyp'));
const changes = {
  files: [...manifest.files, 'prebuilds'],
  scripts: { compile: manifest.scripts.compile },
  devDependencies: undefined,
};
writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...manifest, ...changes }, null, 2));
const { stdout } = run('npm', ['pack', '--loglevel=error', '--pack-destination', destination], {
  cwd: stage,
  stdio: ['ignore', 'pipe', 'inherit'],
});
for (const arch of Object.keys(CPUS))
  console.error(`For hosts without Node: ${packArchive(arch, manifest.version, destination)}`);
console.log(join(destination, String(stdout).trim()));

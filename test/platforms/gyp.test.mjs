// gyp merges Node's own settings over binding.gyp's, so only its result tells what a compiler gets.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../scripts/build/native-files.mjs';
import { onLinux } from '../support/heaps.mjs';
import { scratchFolder } from '../support/results.mjs';

const TO_JSON = 'import ast, json, sys; print(json.dumps(ast.literal_eval(sys.stdin.read())))';

function targetsFor(os, folder, laterDefaults = {}) {
  const config = join(root, 'build/config.gypi');
  const nodeDir = /"nodedir": "(.*)"/.exec(readFileSync(config, 'utf8'))[1];
  const gyp = join(root, 'node_modules/node-gyp');
  copyFileSync(join(root, 'binding.gyp'), join(folder, 'binding.gyp'));
  for (const name of ['scripts', 'node_modules']) symlinkSync(join(root, name), join(folder, name));
  const includes = [config, join(gyp, 'addon.gypi'), join(nodeDir, 'include/node/common.gypi')];
  writeFileSync(join(folder, 'later.gypi'), JSON.stringify({ target_defaults: laterDefaults }));
  includes.push('later.gypi');
  const variables = {
    OS: os,
    library: 'shared_library',
    visibility: 'default',
    node_root_dir: nodeDir,
    node_gyp_dir: gyp,
    node_lib_file: 'node.lib',
    module_root_dir: '.',
    node_engine: 'v8',
  };
  const args = [
    ...[join(gyp, 'gyp/gyp_main.py'), 'binding.gyp', '--format=gypd', '--depth=.'],
    ...includes.map((file) => `--include=${file}`),
    ...Object.entries(variables).map((pair) => `-D${pair.join('=')}`),
  ];
  execFileSync('python3', args, { cwd: folder });
  const input = readFileSync(join(folder, 'binding.gypd'));
  const { targets } = JSON.parse(execFileSync('python3', ['-c', TO_JSON], { input }));
  assert.ok(targets.length >= 2);
  return targets;
}

if (onLinux) {
  describe("gyp's settings for other systems", () => {
    const scratch = scratchFolder();

    it('give macOS C++20 with exceptions', () => {
      for (const target of targetsFor('mac', scratch(''))) {
        const settings = {
          ...target.xcode_settings,
          ...target.configurations.Release.xcode_settings,
        };
        assert.equal(settings.CLANG_CXX_LANGUAGE_STANDARD, 'gnu++20');
        assert.equal(settings.GCC_ENABLE_CPP_EXCEPTIONS, 'YES');
        assert.equal(settings.MACOSX_DEPLOYMENT_TARGET, '11.0');
      }
    });

    it('give MSVC the same', () => {
      for (const target of targetsFor('win', scratch(''))) {
        const tool = target.configurations.Release.msvs_settings.VCCLCompilerTool;
        assert.equal(Number(tool.ExceptionHandling), 1);
        assert.deepEqual(
          tool.AdditionalOptions.filter((flag) => flag.includes('std:')),
          ['/std:c++20'],
        );
      }
    });

    it("keep from MSVC the options for LLVM that Node 26's headers add", () => {
      const tools = ['VCCLCompilerTool', 'VCLibrarianTool', 'VCLinkerTool'];
      const added = { AdditionalOptions: ['-flto=thin', '/opt:lldltojobs=2', '/nologo'] };
      const msvs_settings = Object.fromEntries(tools.map((tool) => [tool, added]));
      const defaults = { configurations: { Release: { msvs_settings } } };
      for (const { configurations } of targetsFor('win', scratch(''), defaults)) {
        for (const tool of tools) {
          const options = configurations.Release.msvs_settings[tool].AdditionalOptions;
          assert.deepEqual(
            options.filter((option) => added.AdditionalOptions.includes(option)),
            ['/nologo'],
          );
        }
      }
    });
  });
}

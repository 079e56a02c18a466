{
  'variables': {
    'forkmark_test%': 0,
    'forkmark_werror%': 0,
    # libgc.so.1 stops threads under the dynamic linker's lock, and only glibc lends it that.
    'forkmark_libgc%': '<!(node scripts/build/native-files.mjs has-glibc)',
    'files': 'node scripts/build/native-files.mjs',
    # scripts/package/cross.mjs reads these two. GCC's SLP vectorizer would join the two words of a
    # mark stack's entry into one load, which waits for the two stores that have just pushed them.
    'gc_cflags': ['-O3', '-ftls-model=initial-exec', '-fno-strict-aliasing', '-ffunction-sections', '-fno-tree-slp-vectorize'],
    'gc_ldflags': [
      '-static-libstdc++',
      '-Wl,--exclude-libs,libstdc++.a:libgcc.a',
      '-Wl,--gc-sections,--as-needed,-z,nodelete,-z,defs',
    ],
    'conditions': [
      ['OS=="linux"', {'flavour': 'linux'}, 'OS=="win"', {'flavour': 'none'}, {'flavour': 'portable'}],
    ],
  },
  'target_defaults': {
    'include_dirs': [
      'native',
      '<!(<(files) layout)',
      "<!(node -p \"require('node-addon-api').include_dir\")",
    ],
    'defines': [
      'NAPI_VERSION=8',
      'NAPI_CPP_EXCEPTIONS',
      'NODE_ADDON_API_CPP_EXCEPTIONS_ALL',
      # A terminated Worker cannot take an exception; without this the process would abort.
      'NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS',
    ],
    'cflags': ['-fPIC', '-fvisibility=hidden', '-Wall', '-Wextra'],
    'cflags_cc!': ['-fno-exceptions', '-std=gnu++17'],
    'cflags_cc': ['-std=gnu++20'],
    # gyp merges Node's common.gypi over the settings above, but not over these.
    'target_conditions': [
      ['1==1', {
        'xcode_settings': {
          'CLANG_CXX_LANGUAGE_STANDARD': 'gnu++20',
          'GCC_ENABLE_CPP_EXCEPTIONS': 'YES',
          'GCC_SYMBOLS_PRIVATE_EXTERN': 'YES',
          'MACOSX_DEPLOYMENT_TARGET': '11.0',
        },
        'configurations': {
          # Node 26 passes on the link-time options of its own build, which only LLVM knows.
          'Release': {
            'msvs_settings': {
              'VCCLCompilerTool': {'ExceptionHandling': 1, 'AdditionalOptions/': [['exclude', 'lto']]},
              'VCLibrarianTool': {'AdditionalOptions/': [['exclude', 'lto']]},
              'VCLinkerTool': {'AdditionalOptions/': [['exclude', 'lto']]},
            },
          },
          'Debug': {'msvs_settings': {'VCCLCompilerTool': {'ExceptionHandling': 1}}},
        },
      }],
    ],
    'msvs_settings': {
      'VCCLCompilerTool': {
        'AdditionalOptions!': ['-std:c++17'],
        'AdditionalOptions': ['/std:c++20', '/utf-8'],
      },
    },
    'conditions': [
      ['forkmark_werror==1', {'cflags': ['-Werror']}],
      # A forked clone must never enter the dynamic linker, whose lock another thread may hold.
      ['OS=="linux"', {'ldflags': ['-Wl,-z,now']}],
      ['OS=="win"', {
        'defines': ['NOMINMAX', 'WIN32_LEAN_AND_MEAN', '_CRT_SECURE_NO_WARNINGS'],
        'defines!': ['_HAS_EXCEPTIONS=0'],
        'libraries': ['synchronization.lib'],
      }],
    ],
  },
  'targets': [
    {
      'target_name': 'common',
      'type': 'static_library',
      'sources': ['<!@(<(files) common <(OS))'],
    },
    {
      'target_name': 'forkmark',
      'dependencies': ['common'],
      'sources': ['<!@(<(files) addon <(OS) <(flavour) release)'],
    },
  ],
  'conditions': [
    ['forkmark_test==1', {
      'targets': [{
        'target_name': 'forkmark_test',
        'dependencies': ['common'],
        'sources': ['<!@(<(files) addon <(OS) <(flavour) test)'],
      }],
    }],
    # The test build again, as any other POSIX system would get it.
    ['forkmark_test==1 and OS=="linux"', {
      'targets': [{
        'target_name': 'forkmark_portable',
        'dependencies': ['common'],
        'sources': ['<!@(<(files) addon <(OS) portable test)'],
      }],
    }],
    # What `forkmark run` loads into other programs, which have no Node and perhaps no libstdc++.
    ['forkmark_libgc==1 and OS=="linux"', {
      'target_defaults': {
        'target_conditions': [
          ['_target_name.startswith("gc_")', {
            'cflags': ['<@(gc_cflags)'],
            'ldflags': ['<@(gc_ldflags)', '-Wl,--version-script,../native/libgc/exports.map'],
            'libraries': ['-ldl'],
          }],
        ],
      },
      'targets': [
        {
          'target_name': 'gc_common',
          'type': 'static_library',
          'sources': ['<!@(<(files) libgc any posix linux)'],
        },
        {
          'target_name': 'gc_release',
          'type': 'shared_library',
          'product_extension': 'so',
          'dependencies': ['gc_common'],
          'sources': ['<!@(<(files) libgc release)'],
          # This comes after gyp's own soname on the command line.
          'libraries': ['-Wl,-soname,libgc.so.1'],
        },
        {
          'target_name': 'gc_timer',
          'type': 'shared_library',
          'product_extension': 'so',
          'sources': ['native/meters/timer.cc'],
          # Or it would bring a second unwinder into every program.
          'cflags': ['-fno-exceptions'],
        },
        {
          'target_name': 'gc_peak',
          'type': 'shared_library',
          'product_extension': 'so',
          'sources': ['native/meters/peak.cc'],
        },
        {
          # gyp cannot link two libraries of one name.
          'target_name': 'libgc',
          'type': 'none',
          'dependencies': ['gc_release'],
          'actions': [{
            'action_name': 'place',
            'inputs': ['<(PRODUCT_DIR)/gc_release.so'],
            'outputs': ['<(PRODUCT_DIR)/libgc/libgc.so.1'],
            'action': ['install', '<@(_inputs)', '<@(_outputs)'],
          }, {
            'action_name': 'place_launcher',
            'inputs': ['native/run/forkmark-run'],
            'outputs': ['<(PRODUCT_DIR)/libgc/forkmark-run'],
            'action': ['install', '-D', '<@(_inputs)', '<@(_outputs)'],
          }],
        },
      ],
    }],
    ['forkmark_libgc==1 and OS=="linux" and forkmark_test==1', {
      'targets': [
        {
          'target_name': 'gc_test',
          'type': 'shared_library',
          'product_extension': 'so',
          'dependencies': ['gc_common'],
          'sources': ['<!@(<(files) libgc test)'],
          'libraries': ['-Wl,-soname,libgc.so.1'],
        },
        {
          'target_name': 'libgc_test',
          'type': 'none',
          'dependencies': ['gc_test'],
          'actions': [{
            'action_name': 'place',
            'inputs': ['<(PRODUCT_DIR)/gc_test.so'],
            'outputs': ['<(PRODUCT_DIR)/libgc-test/libgc.so.1'],
            'action': ['install', '<@(_inputs)', '<@(_outputs)'],
          }],
        },
      ],
    }],
  ],
}

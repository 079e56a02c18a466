name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Node ${{ matrix.node }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2022]
        node: [20, 26]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm ci --ignore-scripts
      - run: npm run build -- --test
      # On Windows this is the first use of the real PssCaptureSnapshot.
      - run: node dist/cli/main.js doctor --self-test
      - run: npm test -- --every-os

  package:
    name: The tarball with prebuilt binaries
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends g++-mingw-w64-x86-64
      - run: npm run package -- --pack-destination project
        shell: bash -el {0}
      - run: mv project/forkmark-*.tgz project/forkmark.tgz && cp test/package/main-job.mjs project
      - uses: actions/upload-artifact@v4
        with:
          name: project
          path: project

  prebuilt:
    name: Prebuilt, on ${{ matrix.os }}, Node ${{ matrix.node }}
    needs: package
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
        node: [20, 26]
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with:
          name: project
      - run: npm init --yes
      - run: npm install --ignore-scripts ./forkmark.tgz
      - run: npx forkmark doctor --self-test
      - run: node main-job.mjs
      - name: The same on musl
        if: runner.os == 'Linux'
        run: docker run --rm --init -v "$PWD:/project" -w /project node:${{ matrix.node }}-alpine node main-job.mjs

  linux:
    name: "Every test, write watch: ${{ matrix.watch }}"
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          # Docker's default seccomp profile refuses userfaultfd, as it does on most servers.
          - watch: "no"
            options: --init
          - watch: "yes"
            options: --init --security-opt seccomp=unconfined
    container:
      image: node:20-bookworm
      options: ${{ matrix.options }}
    env:
      # The tests fail unless the machine is as this says, so none of them skips unseen.
      FORKMARK_TEST_WRITE_WATCH: ${{ matrix.watch }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends chromium coz-profiler libgc-dev guile-3.0 neko w3m
      - run: npm ci --ignore-scripts
      - run: npm run lint
        if: matrix.watch == 'yes'
      - run: npm test
      - run: node test/harness/node-versions.mjs
      - run: npm run test:slow
      - run: npm run test:planted
      - run: npm run bench:programs -- --check --jobs guile,guile-library,neko,w3m
      # The portable build uses no watch, so once is enough.
      - run: npm run test:portable
        if: matrix.watch == 'no'

  wine:
    name: mingw-w64 and Wine
    runs-on: ubuntu-24.04
    container:
      image: node:20-bookworm
      options: --init
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends wine wine64 g++-mingw-w64-x86-64
      - run: npm ci --ignore-scripts
      - run: npm run test:windows

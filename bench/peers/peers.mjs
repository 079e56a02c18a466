// The peers: how each is built, and how it is run. tree.c, tree.d and Tree.java do the rest.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const source = (name) => fileURLToPath(new URL(name, import.meta.url));
const outDir = source('../../.cache/peers');
const out = (name) => join(outDir, name);

/** ZGC's heap is shared memory, which has a huge-page setting of its own. */
function sharedHugePages() {
  const setting = '/sys/kernel/mm/transparent_hugepage/shmem_enabled';
  return existsSync(setting) && readFileSync(setting, 'utf8').includes('[advise]');
}

const compileC = (library) => [
  ...['cc', '-O3', '-march=native', source('tree.c')],
  ...['-o', out('boehm'), library, '-lpthread'],
];

/**
 * `builds` are tried in turn. An ample heap is the live size plus `ampleShare` of all that the run
 * allocates; a peer without one takes no limit.
 */
export const PEERS = {
  boehm: {
    title: 'Boehm',
    install: 'apt install gcc libgc-dev',
    // Calls into the static library are cheaper.
    builds: [compileC('-l:libgc.a'), compileC('-lgc')],
    // Just too little for the whole run: with more it would never collect.
    ampleShare: 0.9,
    command: (args, limitBytes, variant = 'parallel') => [
      out('boehm'),
      ...args,
      limitBytes,
      variant,
    ],
  },
  d: {
    title: 'D fork:1',
    install: 'apt install ldc',
    builds: [
      [
        ...['ldc2', '-O3', '-release', '-boundscheck=off', '-mcpu=native'],
        ...['-link-defaultlib-shared=false', '-defaultlib=druntime-ldc'],
        ...[`-od=${outDir}`, `-of=${out('d')}`, source('tree.d')],
      ],
    ],
    forks: true,
    command: (args, firstPoolBytes, _, heapFactor) => [
      ...[out('d'), ...args, firstPoolBytes],
      `--DRT-gcopt=fork:1 heapSizeFactor:${heapFactor}`,
    ],
  },
  zgc: {
    title: 'ZGC',
    install: 'apt install default-jdk-headless (JDK 17 or later)',
    builds: [['javac', '--release', '17', '-d', outDir, source('Tree.java')]],
    // More than the whole run needs, so that no allocation has to wait for a cycle.
    ampleShare: 1.25,
    mapsHeapThrice: true,
    command: (args, limitBytes) => [
      ...['java', '-XX:+UseZGC', `-Xms${limitBytes}`, `-Xmx${limitBytes}`, '-XX:+AlwaysPreTouch'],
      // An upper bound. By default ZGC may use a quarter of the cores, and stalls much more.
      `-XX:ConcGCThreads=${availableParallelism()}`,
      ...(sharedHugePages() ? ['-XX:+UseTransparentHugePages'] : []),
      ...['-XX:-UsePerfData', '-cp', outDir, 'Tree', ...args],
    ],
  },
};

/** Compiles a peer. Returns null, or why it has to be skipped. */
export function build(peer) {
  mkdirSync(outDir, { recursive: true });
  let why;
  for (const [program, ...args] of peer.builds) {
    const { status, error, stderr } = spawnSync(program, args, { encoding: 'utf8' });
    if (status === 0) return null;
    why = error ? `${program} was not found` : `${program} said: ${firstError(stderr)}`;
  }
  return `${peer.title} is skipped: ${why}. To install it: ${peer.install}.`;
}

const firstError = (text) => /^.*error.*$/im.exec(text)?.[0] ?? text.trim().split('\n')[0];

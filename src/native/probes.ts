// Asks the OS what it offers through ffi-rs, so that there is an answer when the addon did not build.
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { messageOf, orElse } from '../base/errors.js';

export interface Probe {
  readonly name: string;
  readonly works: boolean;
  /** The back ends that cannot run without it, by the names under which they register. */
  readonly neededBy: readonly string[];
}

export interface Probes {
  readonly probes: readonly Probe[];
  /** Why nothing could be probed, or null. */
  readonly error: string | null;
}

/** The part of ffi-rs that is used. Its own types are missing where the package is. */
interface Ffi {
  DataType: Record<'I64' | 'I32' | 'String', number>;
  open(library: { library: string; path: string }): void;
  load(call: {
    library: string;
    funcName: string;
    retType: number;
    paramsType: number[];
    paramsValue: unknown[];
  }): number;
}

type Call = (returns: 'I64' | 'I32', name: string, ...args: (number | string)[]) => number;

/** Every argument is text or a machine word, which suits these calls on 64-bit systems. */
function openLibrary(path: string): Call {
  const ffi = require('ffi-rs') as Ffi;
  ffi.open({ library: 'system', path });
  return (returns, funcName, ...paramsValue) =>
    ffi.load({
      library: 'system',
      funcName,
      retType: ffi.DataType[returns],
      paramsType: paramsValue.map(
        (arg) => ffi.DataType[typeof arg === 'string' ? 'String' : 'I64'],
      ),
      paramsValue,
    });
}

function probe(name: string, neededBy: string[], test: () => boolean): Probe {
  return { name, works: orElse(false, test), neededBy };
}

const PROT_READ_WRITE = 3;
const MAP_SHARED = 1;
const MREMAP_MAYMOVE_DONTUNMAP = 1 | 4;
const MADV_COLLAPSE = 25;
/** On macOS and the BSDs. */
const RTLD_DEFAULT = -2;

function movesSharedMapping(call: Call): boolean {
  const size = 1 << 16;
  const fd = call('I32', 'memfd_create', 'forkmark-probe', 1);
  const from = call('I64', 'mmap', 0, size, PROT_READ_WRITE, MAP_SHARED, fd, 0);
  const to = call('I64', 'mremap', from, size, size, MREMAP_MAYMOVE_DONTUNMAP, 0);
  for (const address of [from, to]) call('I32', 'munmap', address, size);
  call('I32', 'close', fd);
  return from !== -1 && to !== -1;
}

/** The child starts in `_exit`, so it runs no JavaScript. */
function reallyForks(call: Call): boolean {
  const size = 1 << 16;
  const stack = call('I64', 'malloc', size);
  const exit = call('I64', 'dlsym', 0, '_exit');
  const pid = call('I32', 'clone', exit, stack + size, constants.signals.SIGCHLD, 0);
  call('I32', 'free', stack);
  return pid > 0 && call('I32', 'waitpid', pid, 0, 0) === pid;
}

function probePosix(): Probe[] {
  // An empty path names the running program, and with it the C library that it uses.
  const call = openLibrary('');
  if (process.platform !== 'linux')
    return [probe('fork', ['fork'], () => call('I64', 'dlsym', RTLD_DEFAULT, 'fork') !== 0)];
  return [
    probe('fork', ['fork'], () => reallyForks(call)),
    probe('mremap of a memfd with MREMAP_DONTUNMAP', ['remap'], () => movesSharedMapping(call)),
    probe('/proc/self/pagemap', ['remap'], () => {
      closeSync(openSync('/proc/self/pagemap', 'r'));
      return true;
    }),
    // On an empty range the kernel checks only that it knows the advice.
    probe('MADV_COLLAPSE', [], () => call('I32', 'madvise', 0, 0, MADV_COLLAPSE) === 0),
  ];
}

function probeWindows(): Probe[] {
  const call = openLibrary('kernel32.dll');
  const kernel32 = call('I64', 'GetModuleHandleA', 'kernel32.dll');
  const exported = (name: string) => () => call('I64', 'GetProcAddress', kernel32, name) !== 0;
  return [
    probe('PssCaptureSnapshot', ['pss'], exported('PssCaptureSnapshot')),
    probe('GetWriteWatch', [], exported('GetWriteWatch')),
  ];
}

export function probeSystem(): Probes {
  try {
    return { probes: process.platform === 'win32' ? probeWindows() : probePosix(), error: null };
  } catch (thrown) {
    return { probes: [], error: `ffi-rs did not load: ${messageOf(thrown).split('\n')[0]}` };
  }
}

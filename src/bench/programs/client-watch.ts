// Tells the user if a command that `forkmark run` has become starts no client of the library.
import { spawnSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { describe } from '../../base/describe.js';
import { makeScratch } from '../../process/scratch.js';
import { WHY_NOT_LOADED } from './execute.js';

const PATIENCE_SECONDS = 10;
const LOOKS_PER_SECOND = 20;

/**
 * Takes the note's path, the program's id and two messages. It runs in the background of a shell
 * that ends at once, so it is no child of the program's. A zombie counts as ended.
 */
const WATCHER = `(
  trap 'rm -f -- "$1"' EXIT; trap exit HUP TERM PIPE
  looks=0
  until [ -s "$1" ]; do
    state=; read -r state 2>/dev/null <"/proc/$2/stat"
    case \${state##*) } in ''|Z*) [ -s "$1" ] || printf '%s\\n' "$3" >&2; exit; esac
    [ $((looks += 1)) -le ${PATIENCE_SECONDS * LOOKS_PER_SECOND} ] || { printf '%s\\n' "$4" >&2; exit; }
    sleep ${1 / LOOKS_PER_SECOND}
  done
) &`;

/** Returns the path of a note, to which the library adds a byte when it starts. */
export function watchForClient(name: string): string {
  const makeNote = (path: string) => {
    writeFileSync(path, '', { flag: 'wx' });
    // A wrapper may start the client as another user.
    chmodSync(path, 0o622);
  };
  // The watcher removes the note. A guard would stay behind as the program's child.
  const note = makeScratch(makeNote, () => () => {}).path;
  const messages = [
    'never loaded libgc.so.1',
    `has not loaded libgc.so.1 in ${PATIENCE_SECONDS} s`,
  ];
  const told = messages.map((text) => `forkmark: ${describe(name)} ${text}. ${WHY_NOT_LOADED}.`);
  spawnSync('/bin/sh', ['-c', WATCHER, 'forkmark-watch', note, `${process.pid}`, ...told], {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: { PATH: '/usr/bin:/bin' },
  });
  return note;
}

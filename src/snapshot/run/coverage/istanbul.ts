// Istanbul counts in a global object, with a record for each file. A clone counts from zero, and its
// parent adds those counts to its own.
import { realGlobal } from '../realm.js';

/** The second is vitest's name for the first. */
const VARIABLES = ['__coverage__', '__VITEST_COVERAGE__'];
/** Statements, functions, branches, and branches by their truth. */
const COUNTERS = ['s', 'f', 'b', 'bT'] as const;

type Counts = { [id: string]: number | Counts };
type FileRecord = { readonly hash?: string } & Partial<Record<(typeof COUNTERS)[number], Counts>>;
type Files = Record<string, FileRecord>;

/** One entry for each of `places()`. */
export type IstanbulCoverage = readonly (Files | undefined)[];

/** Under jest there are two global objects. */
const places = () =>
  [...new Set([globalThis, realGlobal()])].flatMap((owner) =>
    VARIABLES.map((name) => ({
      owner: owner as unknown as Record<string, Files | undefined>,
      name,
    })),
  );

function zero(counts: Counts): void {
  for (const [id, count] of Object.entries(counts)) {
    if (typeof count === 'object') zero(count);
    else if (count !== 0) counts[id] = 0;
  }
}

function add(total: Counts, counts: Counts): void {
  for (const [id, count] of Object.entries(counts)) {
    if (typeof count === 'object') add(total[id] as Counts, count);
    else total[id] = (total[id] as number) + count;
  }
}

const hasCounted = (counts: Counts | number | undefined): boolean =>
  typeof counts === 'object' ? Object.values(counts).some(hasCounted) : Boolean(counts);

/** In the clone, at its start. */
export function resetIstanbul(): void {
  for (const { owner, name } of places()) {
    for (const file of Object.values(owner[name] ?? {})) {
      for (const counter of COUNTERS) zero(file[counter] ?? {});
    }
  }
}

/** In the clone, at its end. */
export function takeIstanbul(): IstanbulCoverage {
  const hasRun = ([, file]: [string, FileRecord]) => COUNTERS.some((key) => hasCounted(file[key]));
  return places().map(
    ({ owner, name }) =>
      owner[name] && Object.fromEntries(Object.entries(owner[name]).filter(hasRun)),
  );
}

/** In the parent. A file that it loads later goes on with the clone's record, as the hash matches. */
export function addIstanbul(coverage: IstanbulCoverage): void {
  for (const [index, { owner, name }] of places().entries()) {
    for (const [path, file] of Object.entries(coverage[index] ?? {})) {
      owner[name] ??= {};
      const own = owner[name][path];
      if (own === undefined) owner[name][path] = file;
      else if (own.hash === file.hash) {
        for (const counter of COUNTERS) add(own[counter] ?? {}, file[counter] ?? {});
      }
    }
  }
}

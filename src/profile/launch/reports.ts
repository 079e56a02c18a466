// Reports travel from the program's threads to the launcher as files, which outlive their writer.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';

const COMPLETE = '.report';

/** Never throws: the program must not fail because the launcher has gone or the disk is full. */
export function writeReport(folder: string, report: unknown): boolean {
  const path = join(folder, `${String(process.hrtime.bigint()).padStart(20, '0')}-${randomUUID()}`);
  try {
    writeFileSync(path, serialize(report));
    renameSync(path, path + COMPLETE);
    return true;
  } catch {
    return false;
  }
}

/** In the order in which they were written. */
export function readReports<Report>(folder: string): Report[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(COMPLETE))
    .sort()
    .map((name) => deserialize(readFileSync(join(folder, name))));
}

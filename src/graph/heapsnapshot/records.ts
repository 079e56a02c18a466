import { describe } from '../../base/describe.js';
import { Column, type Numbers, widthOf } from '../column.js';
import { HeapFileError } from '../errors.js';
import { type Field, type RecordLayout, USED_FIELDS } from './header.js';
import { BATCH_VALUES } from './numbers.js';

export function inconsistent(fault: string): HeapFileError {
  return new HeapFileError(`the file is inconsistent: ${fault}.`);
}

/** The flat array of nodes or of edges, split as it arrives into a column for each field in use. */
export class Records {
  readonly stride: number;
  private valueCount = 0;
  private readonly columns = new Map<Field, Column>();
  private readonly narrow = new Uint32Array(BATCH_VALUES);

  constructor(private readonly layout: RecordLayout) {
    const { noun, fields, claimedCount } = layout;
    const hint = Number.isSafeInteger(claimedCount) ? (claimedCount as number) : 0;
    for (const field of USED_FIELDS[noun]) {
      if (fields.includes(field)) this.columns.set(field, new Column(hint));
    }
    this.stride = fields.length;
  }

  get count(): number {
    return this.valueCount / this.stride;
  }

  add(batch: Float64Array): void {
    const { stride } = this;
    for (const [field, column] of this.columns) {
      const first = column.length * stride + this.layout.fields.indexOf(field) - this.valueCount;
      const narrow = this.narrow.subarray(
        0,
        Math.max(0, Math.ceil((batch.length - first) / stride)),
      );
      const width = gather(narrow, batch, first, stride);
      if (width <= 4) column.append(narrow, width);
      else for (let at = first; at < batch.length; at += stride) column.push(batch[at]);
    }
    this.valueCount += batch.length;
  }

  checkCount(): void {
    const { noun, claimedCount } = this.layout;
    if (!Number.isInteger(this.count)) {
      throw inconsistent(
        `'${noun}s' holds ${this.valueCount} numbers, which is not a multiple of its ${this.stride} fields`,
      );
    }
    if (claimedCount !== undefined && claimedCount !== this.count) {
      throw inconsistent(
        `snapshot.${noun}_count is ${describe(claimedCount)}, but '${noun}s' holds ${this.count}`,
      );
    }
  }

  column(field: Field): Column {
    return this.columns.get(field) as Column;
  }

  /** A field whose values are whole numbers, up to `most`. */
  whole(field: Field, most = Number.MAX_SAFE_INTEGER): Numbers {
    const { values } = this.column(field);
    if (values.BYTES_PER_ELEMENT < 8) return values;
    const row = values.findIndex((value) => value < 0 || value > most || !Number.isInteger(value));
    if (row >= 0) throw this.badField(row, field, `which is not a whole number from 0 to ${most}`);
    return values;
  }

  /** A field whose values index something: `what`, of which there are `limit`. */
  indices(field: Field, limit: number, what: string): Numbers {
    const values = this.whole(field);
    for (let row = 0; row < values.length; row++) {
      if (values[row] >= limit) throw this.badField(row, field, `but there are ${limit} ${what}`);
    }
    return values;
  }

  badField(row: number, field: Field, fault: string): HeapFileError {
    const { noun, fields } = this.layout;
    const place = `${noun}s[${row * this.stride + fields.indexOf(field)}]`;
    return inconsistent(
      `${noun} ${row} has ${field} ${this.column(field).at(row)} (at ${place}), ${fault}`,
    );
  }
}

/** Fills `narrow` with every `stride`th value, and returns the width that they need. */
function gather(narrow: Uint32Array, batch: Float64Array, first: number, stride: number): number {
  let allBits = 0;
  for (let row = 0, at = first; row < narrow.length; row++, at += stride) {
    const value = batch[at];
    if (value >>> 0 !== value) return widthOf(value);
    narrow[row] = value;
    allBits |= value;
  }
  return widthOf(allBits >>> 0);
}

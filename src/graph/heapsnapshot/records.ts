import { describe } from '../../base/describe.js';
import { HeapFileError } from '../errors.js';
import type { Column, NumberList } from '../number-list.js';
import { NONE } from '../tables.js';
import type { RecordLayout } from './header.js';

/** The flat array of nodes or of edges, seen as records with named fields. */
export class Records {
  readonly count: number;
  readonly stride: number;

  constructor(
    private readonly layout: RecordLayout,
    private readonly values: NumberList,
  ) {
    const { noun, fields, claimedCount } = layout;
    this.stride = fields.length;
    this.count = values.length / this.stride;
    if (!Number.isInteger(this.count)) {
      throw inconsistent(
        `'${noun}s' holds ${values.length} numbers, which is not a multiple of its ${this.stride} fields`,
      );
    }
    if (claimedCount !== undefined && claimedCount !== this.count) {
      throw inconsistent(
        `snapshot.${noun}_count is ${describe(claimedCount)}, but '${noun}s' holds ${this.count}`,
      );
    }
  }

  /** One field of every record, in the narrowest array that holds it. */
  integers(field: string): Uint32Array | Float64Array {
    const narrow = new Uint32Array(this.count);
    if (this.copy(field, narrow) < 0) return narrow;
    const wide = new Float64Array(this.count);
    const row = this.copy(field, wide);
    if (row >= 0) throw this.badField(row, field, 'which is not a whole number');
    return wide;
  }

  /** A field whose values index something: `what`, of which there are `limit`. */
  indices<Into extends Column>(field: string, column: Into, limit: number, what: string): Into {
    let row = this.copy(field, column);
    for (let index = 0; row < 0 && index < column.length; index++) {
      if (column[index] >= limit) row = index;
    }
    if (row >= 0) throw this.badField(row, field, `but there are only ${limit} ${what}`);
    return column;
  }

  types(): Uint8Array | Uint32Array {
    const { length } = this.layout.typeNames;
    const column = length <= 256 ? new Uint8Array(this.count) : new Uint32Array(this.count);
    return this.indices('type', column, length, 'types');
  }

  /** A field that may hold anything. What does not fit in 32 bits becomes `NONE`. */
  clamped(field: string): Uint32Array {
    const column = new Uint32Array(this.count);
    this.copy(field, column);
    return column;
  }

  badField(row: number, field: string, fault: string): HeapFileError {
    const { noun, fields } = this.layout;
    const index = row * this.stride + fields.indexOf(field);
    return inconsistent(
      `${noun} ${row} has ${field} ${this.values.at(index)} (at ${noun}s[${index}]), ${fault}`,
    );
  }

  private copy(field: string, column: Column): number {
    return this.values.copyTo(column, this.layout.fields.indexOf(field), this.stride, NONE);
  }
}

export function inconsistent(fault: string): HeapFileError {
  return new HeapFileError(`the file is inconsistent: ${fault}.`);
}

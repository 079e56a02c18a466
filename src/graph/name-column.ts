import { Column } from './column.js';
import { Numbering } from './numbering.js';

/** A list of names and array indices that stores each distinct name once. */
export class NameColumn {
  private readonly names = new Numbering<string>();
  /** The low bit tells a name's number from an index. */
  private readonly packed = new Column();

  push(name: string | number): void {
    this.packed.push(typeof name === 'string' ? this.names.numberOf(name) * 2 + 1 : name * 2);
  }

  at(row: number): string {
    const packed = this.packed.at(row);
    return packed & 1 ? this.names.values[packed >>> 1] : `[${packed >>> 1}]`;
  }
}

// Carries what was thrown out of a clone. A structured clone alone would drop an error's class and
// fields, from which test runners make their diffs, and would refuse a function among them.
import { URL } from 'node:url';
import { inspect, types } from 'node:util';
import * as baseErrors from '../../base/errors.js';
import { SnapshotError } from '../errors.js';
import { internalBinding } from './internals.js';

interface ErrorRecord {
  /** Stands for the error wherever it is referred to. */
  readonly shell: Error;
  readonly className: string;
  /** Its nearest class in `knownClasses`. */
  readonly ancestor: number;
  readonly fields: [key: string, value: unknown, enumerable: boolean][];
}

export interface PackedThrow {
  readonly value: unknown;
  readonly errors: readonly ErrorRecord[];
}

/** Deeper values become text, so that no side runs out of stack. */
const MOST_DEPTH = 200;
const BUILT_IN = [
  Error,
  AggregateError,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
];

function knownClasses(): { readonly name: string; readonly prototype: unknown }[] {
  const { AssertionError }: typeof import('node:assert') = require('node:assert');
  // A test environment may have replaced or removed the global one.
  const { DOMException } = internalBinding<typeof globalThis>('messaging');
  return [...BUILT_IN, AssertionError, DOMException, SnapshotError, ...Object.values(baseErrors)];
}

/** The built-in classes go by name, since under jest there are two of each. */
function ancestorOf(error: object): number {
  const classes = knownClasses();
  for (let at = Object.getPrototypeOf(error); at !== null; at = Object.getPrototypeOf(at)) {
    const found = classes.findIndex(
      ({ name, prototype }, index) =>
        prototype === at || (index < BUILT_IN.length && name === at.constructor?.name),
    );
    if (found >= 0) return found;
  }
  return 0;
}

const clonesWhole = (value: object): boolean =>
  types.isDate(value) ||
  types.isRegExp(value) ||
  types.isArrayBuffer(value) ||
  ArrayBuffer.isView(value);

const hasHiddenState = (value: object): boolean =>
  types.isPromise(value) ||
  types.isBoxedPrimitive(value) ||
  types.isSharedArrayBuffer(value) ||
  value instanceof URL;

function read(owner: object, key: string): unknown {
  try {
    return Reflect.get(owner, key);
  } catch {
    return '[a getter that throws]';
  }
}

class Packer {
  readonly errors: ErrorRecord[] = [];
  private readonly copies = new Map<object, object>();

  copy(value: unknown, depth: number): unknown {
    if (typeof value === 'function' || typeof value === 'symbol') return inspect(value);
    if (typeof value !== 'object' || value === null || clonesWhole(value)) return value;
    if (depth > MOST_DEPTH || hasHiddenState(value)) return inspect(value);
    return this.copies.get(value) ?? this.copyObject(value, (part) => this.copy(part, depth + 1));
  }

  private copyObject(value: object, copy: (part: unknown) => unknown): object {
    const begin = <Copy extends object>(empty: Copy): Copy => {
      this.copies.set(value, empty);
      return empty;
    };
    if (types.isNativeError(value) || value instanceof Error) {
      return this.copyError(value, begin(new Error()), copy);
    }
    if (types.isMap(value)) {
      const map = begin(new Map());
      for (const [key, part] of value as Map<unknown, unknown>) map.set(copy(key), copy(part));
      return map;
    }
    if (types.isSet(value)) {
      const set = begin(new Set());
      for (const part of value) set.add(copy(part));
      return set;
    }
    const object = begin(Array.isArray(value) ? new Array(value.length) : Object.create(null));
    for (const key of Object.keys(value)) object[key] = copy(read(value, key));
    return object;
  }

  private copyError(error: Error, shell: Error, copy: (part: unknown) => unknown): Error {
    const inherited = ['name', 'message', 'stack', 'code'].filter((key) => key in error);
    const enumerable = new Set(Object.keys(error));
    const keys = new Set([...Object.getOwnPropertyNames(error), ...inherited]);
    this.errors.push({
      shell,
      className: String(error.constructor?.name ?? 'Error'),
      ancestor: ancestorOf(error),
      fields: [...keys].map((key) => [key, copy(read(error, key)), enumerable.has(key)]),
    });
    return shell;
  }
}

export function packThrown(thrown: unknown): PackedThrow {
  const packer = new Packer();
  return { value: packer.copy(thrown, 0), errors: packer.errors };
}

/** A class of the user's cannot be found again, so one of the same name takes its place. */
function prototypeFor({ className, ancestor }: ErrorRecord): object {
  const known = knownClasses()[ancestor] as ErrorConstructor;
  if (known.name === className) return known.prototype;
  return Object.defineProperty(class extends known {}, 'name', { value: className }).prototype;
}

export function unpackThrown({ value, errors }: PackedThrow): unknown {
  for (const record of errors) {
    const { shell, fields } = record;
    Object.setPrototypeOf(shell, prototypeFor(record));
    for (const [key, field, enumerable] of fields) {
      Object.defineProperty(shell, key, {
        value: field,
        enumerable,
        writable: true,
        configurable: true,
      });
    }
  }
  return value;
}

type Method = (...args: unknown[]) => unknown;

/** Puts what `wrap` makes of a method in its place, under the same name. One that is missing stays so. */
export function replaceMethod(owner: object, key: PropertyKey, wrap: (original: Method) => Method) {
  const original = Reflect.get(owner, key);
  if (typeof original !== 'function') return;
  const value = Object.defineProperty(wrap(original), 'name', { value: original.name });
  Object.defineProperty(owner, key, { value, writable: true, configurable: true });
}

/** Calls `act` before each call of these methods. It may change the arguments. */
export function before<Owner extends object>(
  owner: Owner,
  keys: readonly PropertyKey[],
  act: (self: Owner, args: unknown[]) => void,
): void {
  const wrap = (original: Method) =>
    function (this: Owner, ...args: unknown[]) {
      act(this, args);
      return original.apply(this, args);
    };
  for (const key of keys) replaceMethod(owner, key, wrap);
}

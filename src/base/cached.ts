/** Remembers the answers of `find`, and forgets them all when there are `most`. */
export function cached<Key, Value extends object | string>(
  find: (key: Key) => Value,
  most = Infinity,
) {
  const cache = new Map<Key, Value>();
  return (key: Key): Value => {
    let value = cache.get(key);
    if (value === undefined) {
      if (cache.size === most) cache.clear();
      value = find(key);
      cache.set(key, value);
    }
    return value;
  };
}

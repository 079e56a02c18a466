const SHOWN_ITEMS = 5;

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** A title, and a paragraph for each of the first few items. */
export function listed<Item>(
  title: string,
  items: readonly Item[],
  textOf: (item: Item) => string,
): string {
  const rest = items.length > SHOWN_ITEMS ? [`… and ${items.length - SHOWN_ITEMS} more.`] : [];
  return [title, ...items.slice(0, SHOWN_ITEMS).map(textOf), ...rest].join('\n\n');
}

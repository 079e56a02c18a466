/** Three significant digits, but every digit before the point. */
export function formatNumber(value: number): string {
  const rounded = Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
  return rounded.toLocaleString('en-US', { maximumFractionDigits: 6 });
}

export function formatMs(ms: number): string {
  if (ms >= 9999.5) return `${formatNumber(ms / 1000)} s`;
  return ms > 0 && ms < 0.9995 ? `${formatNumber(ms * 1000)} µs` : `${formatNumber(ms)} ms`;
}

export function formatCount(count: number): string {
  if (count >= 999_500) return `${formatNumber(count / 1e6)}M`;
  return count >= 10_000 ? `${formatNumber(count / 1e3)}k` : formatNumber(count);
}

export const formatRate = (opsPerSecond: number): string => `${formatCount(opsPerSecond)} ops/s`;

export const formatPercent = (fraction: number): string => `${Math.round(fraction * 100)}%`;

export const plural = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Writes a factor of 1 or more: `1.32×`, `7.5×` or `120×`. */
export function formatFactor(factor: number): string {
  if (factor >= 9.95) return `${formatNumber(Number(factor.toPrecision(2)))}×`;
  return `${factor.toFixed(factor < 1.995 ? 2 : 1)}×`;
}

/** `a`, `a and b`, `a, b and c` */
export const listed = (words: readonly string[], word: 'and' | 'or' = 'and'): string =>
  new Intl.ListFormat('en-GB', { type: word === 'or' ? 'disjunction' : 'conjunction' }).format(
    words,
  );

// Numbers for people.

/** Three significant figures, or more where a share is just short of `ceiling`. */
export function number(value, ceiling = Infinity) {
  if (value == null || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e12) return value.toExponential(1);
  const gap = ceiling - value;
  const place = Math.min(Math.floor(Math.log10(size)) - 2, gap > 1e-9 && gap < 1 ? Math.floor(Math.log10(gap)) - 1 : 0);
  return value.toLocaleString("en", { minimumFractionDigits: -place, maximumFractionDigits: -place });
}

/** As it would be typed. */
export const plain = (value) => value.toLocaleString("en", { maximumSignificantDigits: 10 });

export const withUnit = (text, unit) => text + (["", "%", "×"].includes(unit) ? unit : `\u00a0${unit}`);

/** How to show amounts of a metric that go up to `most`. */
export function measure(unit, most = 0) {
  const [factor, symbol] = unit === "%" ? [100, "%"] : unit === "s" && most > 400 ? [1 / 60, "min"] : [1, unit];
  const bare = (value) => number(value * factor, unit === "%" ? 100 : Infinity);
  return {
    factor,
    symbol,
    show: (value) => (value == null ? "–" : withUnit(bare(value), symbol)),
    interval: ({ low, high }) => (low == null || high - low <= 1e-9 * high ? "–" : `${bare(low)} to ${bare(high)}`),
  };
}

export function clock(seconds) {
  if (seconds < 600) return `${seconds.toFixed(1)} s`;
  return seconds < 36_000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

// A lesson's plots, each over a table of its numbers at the knobs' setting.

import { ask, rounds } from "./api.js";
import { chart, linear, logarithmic, symbol, through } from "./chart.js";
import { html, setChildren, table } from "./dom.js";
import { measure, number, plain, withUnit } from "./format.js";

const labelled = (label, unit) => (unit ? `${label} (${unit})` : label);
export const setting = (knob, value) => withUnit(plain(value), knob.unit);

/** Simulates what the plots need. With `sharpen` it reports after each round, and else once. */
export async function simulate(lesson, at, sharpen, signal, report) {
  const needs = (isRuns) => lesson.plots.some((plot) => (plot.kind === "runs") === isRuns);
  const total = Math.min(lesson.replications, 256);
  for (const replications of sharpen ? rounds(total) : [total]) {
    const [curves, runs] = await Promise.all([
      needs(false) && ask("curves", { at, replications }, signal),
      needs(true) && ask("runs", { source: { lesson: at }, replications }, signal),
    ]);
    signal.throwIfAborted();
    report({ replications, total, points: curves.points, runs });
  }
}

/** Each case's points, with the value of the first knob as `x`. */
const seriesOf = ({ lesson, data, index }) =>
  data.points.map((row) =>
    row.flatMap((plots, column) => (plots?.[index] ? [{ ...plots[index], x: lesson.knobs[0].values[column] }] : [])),
  );

/** A row for each case at the knobs' setting. */
function readout({ lesson, at, data, index }, headings, cells) {
  const points = data.points.map((row) => row[lesson.knobs[0].values.indexOf(at.knobs[0])]);
  const row = (plots, series) => [
    [symbol(series), lesson.cases[series].name],
    ...(plots?.[index]
      ? cells(plots[index])
      : headings.map((_, column) => (plots || column ? "–" : "no steady state"))),
  ];
  return {
    view: table([`${lesson.knobs[0].label}: ${setting(lesson.knobs[0], at.knobs[0])}`, ...headings], points.map(row)),
    records: points.map((plots, series) => ({ case: lesson.cases[series].name, ...plots?.[index] })),
  };
}

function curve(figure, context) {
  const { lesson, plot, at, units } = context;
  const [series, knob] = [seriesOf(context), lesson.knobs[0]];
  // Theory sets the scale where it can, so that the axis stays still while the estimates sharpen.
  const heights = series.flat().map((point) => point.theory ?? point.mean);
  const unit = measure(units[plot.metric], Math.max(...heights));
  const [scaled, title] = [(value) => value * unit.factor, labelled(plot.title, unit.symbol)];
  const positive = heights.filter((height) => height > 0).map(scaled);
  const up =
    plot.log && positive.length
      ? logarithmic(Math.min(...positive), Math.max(...positive), title)
      : linear(Math.min(1.08 * Math.max(0, ...positive), unit.symbol === "%" ? 100 : Infinity), title);
  figure.draw(through(knob.values, labelled(knob.label, knob.unit)), up, (pen) => [
    pen.line(
      [
        [at.knobs[0], up.min],
        [at.knobs[0], up.max],
      ],
      "cursor",
    ),
    series.map((points, style) => {
      const bounded = points.filter((point) => point.low != null);
      const exact = points.filter((point) => point.theory != null);
      return [
        pen.band(
          bounded.map((point) => [point.x, scaled(point.low), scaled(point.high)]),
          style,
        ),
        exact.length < points.length &&
          pen.line(
            points.map((point) => [point.x, scaled(point.mean)]),
            `guide s${style}`,
          ),
        pen.line(
          exact.map((point) => [point.x, scaled(point.theory)]),
          `s${style}`,
        ),
      ];
    }),
    series.map((points, style) =>
      points.map((point) => pen.mark(point.x, scaled(point.mean), style, point.x === at.knobs[0] ? 1.5 : 1)),
    ),
  ]);
  const columns = series.flat().some((point) => point.theory != null) ? 3 : 2;
  const cells = (point) => [unit.show(point.mean), unit.interval(point), unit.show(point.theory)].slice(0, columns);
  return readout(context, ["Simulated", "95% interval", "Theory"].slice(0, columns), cells);
}

function little(figure, context) {
  const [series, product] = [seriesOf(context), ({ factors }) => factors[0] * factors[1]];
  const most = 1.05 * Math.max(0, ...series.flat().map((point) => point.mean));
  const up = linear(most, context.plot.title);
  figure.draw(linear(most, "Throughput × mean response time, λ · T"), up, (pen) => [
    pen.line(
      [
        [0, 0],
        [up.max, up.max],
      ],
      "truth",
    ),
    series.map((points, style) =>
      points.map((point) => pen.mark(product(point), point.mean, style, point.x === context.at.knobs[0] ? 1.8 : 1)),
    ),
  ]);
  const cells = (point) => [
    `${number(point.factors[0])}/s × ${number(point.factors[1])} s`,
    number(product(point)),
    number(point.mean),
  ];
  return readout(context, ["λ and T", "λ · T", "L"], cells);
}

function runs(figure, { lesson, plot, at, data }) {
  const { runs, together, theory } = data.runs;
  const [truth, unit] = [theory ?? together?.mean ?? 0, measure("s")];
  const holds = ({ low, high }) => low <= truth && truth <= high;
  const across = linear(data.total, "Run");
  const ends = [truth, ...runs.flatMap((run) => [run.low, run.high])];
  const up = linear(Math.max(...ends), labelled(plot.title, "s"), Math.max(0, Math.min(...ends)));
  figure.draw(across, up, (pen) => [
    pen.line(
      [
        [0, truth],
        [across.max, truth],
      ],
      "truth",
    ),
    runs.map((run, index) => [
      pen.line(
        [
          [index + 1, run.low],
          [index + 1, run.high],
        ],
        `s${holds(run) ? 0 : 1}`,
      ),
      pen.mark(index + 1, run.mean, holds(run) ? 0 : 1, holds(run) ? 0.9 : 0.65),
    ]),
  ]);
  const [hits, means] = [runs.filter(holds).length, runs.map((run) => run.mean)];
  const rows = [
    [[symbol(0), "Intervals that hold the mean"], `${hits} of ${runs.length}`],
    [[symbol(1), "Intervals that miss it"], `${runs.length - hits} of ${runs.length}`],
    ["Lowest and highest run", `${unit.show(Math.min(...means))} and ${unit.show(Math.max(...means))}`],
    ["All runs together", together ? `${unit.show(together.mean)} (${unit.interval(together)})` : "–"],
    ["True mean, by theory", unit.show(theory)],
  ];
  return {
    view: table(["", "Result"], rows),
    records: [{ case: lesson.cases[at.case].name, ...together, theory, covering: hits }],
  };
}

const KINDS = { curve, little, runs };

/** How to read the curves, as far as they have theory. */
function legend(lesson, data) {
  const points = lesson.plots.flatMap((plot, index) =>
    plot.kind === "curve" ? seriesOf({ lesson, data, index }).flat() : [],
  );
  return [
    points.length > 0 && "Marks: simulated. Bands: 95% intervals. ",
    points.some((point) => point.theory != null) && "Solid lines: exact theory. ",
    points.some((point) => point.theory == null) && "Dotted lines only join the marks. ",
  ];
}

/** An entry of the hand-in. */
const record = (plot, { case: name, mean = null, low = null, high = null, theory = null, factors, covering }) => ({
  plot: plot.title,
  case: name,
  mean,
  low,
  high,
  theory,
  throughput: factors?.[0],
  response_time: factors?.[1],
  covering,
});

export function plots(lesson, units) {
  const parts = lesson.plots.map(() => ({ figure: chart(), numbers: html("div", { class: "numbers" }) }));
  const panels = parts.map(({ figure, numbers }) => html("div", { class: "plot" }, figure.element, numbers));
  const key = html("span");
  return {
    element: html("div", { class: "plots" }, panels),
    key,
    /** Returns the numbers shown, for the hand-in. */
    draw(at, data) {
      setChildren(key, legend(lesson, data));
      return lesson.plots.flatMap((plot, index) => {
        const { view, records } = KINDS[plot.kind](parts[index].figure, { lesson, plot, index, at, data, units });
        setChildren(parts[index].numbers, view);
        return records.map((found) => record(plot, found));
      });
    },
  };
}

// The live run over time: a count such as the jobs inside, or under a control law the sensor and the size.

import { chart, linear, symbol } from "./chart.js";
import { html, setChildren, table } from "./dom.js";
import { measure, number } from "./format.js";

const KEPT = 1500;

function timeAxis(from, to) {
  const [unit, factor] = to - from > 36_000 ? ["h", 3600] : to - from > 600 ? ["min", 60] : ["s", 1];
  const [min, max] = [from / factor, Math.max(to, from + 1) / factor];
  const step = linear(max - min).ticks[1];
  const ticks = [0, 1, 2, 3, 4, 5, 6]
    .map((index) => (Math.ceil(min / step) + index) * step)
    .filter((tick) => tick <= max);
  return { min, max, ticks, factor, label: `Time (${unit})` };
}

const stairs = (points) =>
  points.flatMap((point, index) => (index ? [[point[0], points[index - 1][1]], point] : [point]));

export function countOverTime(setup) {
  const figure = chart("low");
  let [changes, now] = [[], 0];
  return {
    element: figure.element,
    note(frame) {
      now = frame.time;
      changes = [...changes, ...frame.path].slice(-KEPT);
    },
    draw() {
      const across = timeAxis(changes[0][0], now);
      const up = linear(Math.max(4, ...changes.map(([, count]) => count)), `${setup.path}, in this run`);
      const points = [...changes, [now, changes.at(-1)[1]]].map(([time, count]) => [time / across.factor, count]);
      figure.draw(across, up, (pen) => pen.line(stairs(points), "thin s0"));
    },
  };
}

export function loopOverTime(setup) {
  const [sensor, size, scores] = [chart("low"), chart("low"), html("div", { class: "numbers scores" })];
  const law = setup.law === "Pi" ? "PI" : setup.law;
  const tracks = (setup.frame.rival ? ["You", law] : [law]).map((name) => ({
    name,
    readings: [[0, null, setup.frame.size]],
  }));
  let now = 0;
  return {
    element: [sensor.element, size.element, scores],
    note(frame) {
      now = frame.time;
      tracks.forEach((track, index) => {
        track.score = index ? frame.rival : frame.score;
        track.readings = [...track.readings, ...track.score.readings].slice(-KEPT);
      });
    },
    draw() {
      const across = timeAxis(tracks[0].readings[0][0], setup.end ?? now);
      const column = (index) =>
        tracks.map(({ readings }) =>
          readings
            .filter((reading) => reading[index] != null)
            .map((reading) => [reading[0] / across.factor, reading[index]]),
        );
      const most = (lines) => Math.max(0, ...lines.flat().map((point) => point[1]));
      const lines = (pen, all) =>
        all.map((points, index) => [
          pen.line(points, index ? "dashed s1" : "s0"),
          points.length > 0 && pen.mark(...points.at(-1), index),
        ]);
      const [responses, sizes] = [column(1), column(2).map(stairs)];
      sensor.draw(across, linear(Math.max(most(responses), 1.2 * setup.slo), "Response time as sensed (s)"), (pen) => [
        setup.slo != null && [
          pen.line(
            [
              [across.min, setup.slo],
              [across.max, setup.slo],
            ],
            "truth",
          ),
          pen.text(across.max, setup.slo, "SLO", "end"),
        ],
        lines(pen, responses),
      ]);
      size.draw(across, linear(most(sizes) + 1, "Nodes ordered"), (pen) => lines(pen, sizes));
      const row = ({ name, score }, index) => [
        [symbol(index), name],
        measure("s", Infinity).show(score.slo_violation_time),
        number(score.node_hours),
      ];
      setChildren(scores, table(["This run", "Time over the SLO", "Node-hours"], tracks.map(row)));
    },
  };
}

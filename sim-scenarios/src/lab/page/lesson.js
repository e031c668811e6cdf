// A lesson: predict, experiment, explain.

import { Latest, ask, progress } from "./api.js";
import { symbol } from "./chart.js";
import { button, html, options, prose, setChildren } from "./dom.js";
import { linkTo, remember } from "./link.js";
import { live } from "./live.js";
import * as notebook from "./notebook.js";
import { plots, setting, simulate } from "./plots.js";

const wholeNumber = (text, otherwise) => (/^\d+$/.test(text) && Number.isSafeInteger(+text) ? +text : otherwise);

/** The position that a link asks for, as far as the lesson offers it. */
function position(lesson, link) {
  const value = (knob) => knob.values.find((value) => String(value) === link.get(`knob.${knob.name}`)) ?? knob.start;
  return {
    lesson: lesson.id,
    case: Math.min(wholeNumber(link.get("case"), 0), lesson.cases.length - 1),
    knobs: lesson.knobs.map(value),
    seed: wholeNumber(link.get("seed"), lesson.seed),
  };
}

function slider(knob, value, turn) {
  const shown = html("b");
  const input = html("input", {
    type: "range",
    max: knob.values.length - 1,
    value: knob.values.indexOf(value),
    "aria-label": knob.label,
    oninput: () => turn(show()),
  });
  function show() {
    shown.textContent = setting(knob, knob.values[input.value]);
    input.setAttribute("aria-valuetext", shown.textContent);
    return knob.values[input.value];
  }
  show();
  return html("label", { class: "knob" }, html("span", {}, knob.label, shown), input);
}

/** The text, of which each part appears when the one before is done. */
function story(lesson, number, next, committed) {
  const steps = html("div");
  const heading = (text) => html("h2", { tabindex: -1 }, text);

  function predict() {
    let choice;
    const commit = button(
      "Commit to it",
      () => {
        notebook.write(lesson, { choice });
        experiment().focus();
        committed();
      },
      { class: "primary", disabled: true },
    );
    const choose = (index) => ([choice, commit.disabled] = [index + 1, false]);
    setChildren(
      steps,
      html("div", { class: "choices" }, options("Your prediction", lesson.choices, -1, choose)),
      commit,
    );
  }

  function experiment() {
    const { choice, explained } = notebook.entry(lesson);
    const [title, rest] = [heading("Find out"), html("div")];
    const reveal = () => {
      notebook.write(lesson, { explained: true });
      explain(rest, choice).focus();
    };
    const predicted = html("p", { class: "predicted" }, "You predicted: ", html("b", {}, lesson.choices[choice - 1]));
    setChildren(steps, predicted, title, prose(lesson.experiment), rest);
    if (explained) explain(rest, choice);
    else rest.append(button("Show the explanation", reveal, { class: "primary" }));
    return title;
  }

  function explain(place, choice) {
    const [title, isRight] = [heading("Why"), choice === lesson.answer];
    const verdict = html(
      "p",
      { class: `verdict ${isRight ? "right" : "wrong"}` },
      isRight ? "✓ You were right: " : "✗ The answer is: ",
      html("b", {}, lesson.choices[lesson.answer - 1]),
    );
    const onward = next
      ? html("a", { href: linkTo({ lesson: next.id }) }, `Next: ${next.title} →`)
      : html("a", { href: "#" }, "Hand in your work →");
    setChildren(place, title, verdict, prose(lesson.explanation), onward);
    return title;
  }

  if (notebook.entry(lesson).choice) experiment();
  else predict();
  return html(
    "section",
    { class: "story" },
    html("h1", {}, `${number}. ${lesson.title}`),
    prose(lesson.question),
    steps,
  );
}

export function lessonPage({ lessons, units }, lesson, link) {
  const index = lessons.indexOf(lesson);
  const at = position(lesson, link);
  const work = new Latest();
  let data = null;
  let steer = lesson.steer && link.get("steer") === "1";
  const named = (prefix) =>
    Object.fromEntries(lesson.knobs.map((knob, index) => [prefix + knob.name, at.knobs[index]]));
  const totals = ({ slo_violation_time, node_hours }) => ({ slo_violation_time, node_hours });
  const run = live({
    showsProduct: lesson.plots.some((plot) => plot.kind === "little"),
    finished: ({ score, rival }) =>
      rival &&
      notebook.write(lesson, {
        steering: { seed: at.seed, knobs: named(""), student: totals(score), law: totals(rival) },
      }),
  });
  const [figures, status] = [plots(lesson, units), html("span", { class: "status" })];
  const problem = html("p", { class: "problem", role: "alert" });
  const hasRuns = lesson.plots.some((plot) => plot.kind === "runs");

  function draw() {
    const results = figures.draw(at, data);
    status.textContent = progress(data.replications, data.total);
    notebook.write(lesson, {
      experiment: { seed: at.seed, knobs: named(""), replications: data.replications, results },
    });
  }

  function measure() {
    [data, problem.textContent, status.textContent] = [null, "", "Simulating"];
    figures.element.setAttribute("aria-busy", "true");
    const report = (latest) => {
      data = latest;
      figures.element.removeAttribute("aria-busy");
      draw();
    };
    work.run(
      (signal) => simulate(lesson, structuredClone(at), true, signal, report),
      (error) => {
        [problem.textContent, status.textContent] = [error.message, ""];
      },
    );
  }

  function watch() {
    remember({ lesson: lesson.id, ...named("knob."), case: at.case, seed: at.seed, ...(steer && { steer: 1 }) });
    run.load({ source: { lesson: structuredClone(at) }, speed: lesson.speed, steer });
  }

  /** The curves already cover every case and every value of the first knob. */
  function changed(isOnCurves) {
    watch();
    if (!isOnCurves || hasRuns) measure();
    else if (data) draw();
  }

  const turn = (index) => (value) => {
    at.knobs[index] = value;
    changed(index === 0);
  };
  function pickCase(index) {
    at.case = index;
    changed(true);
  }
  function pickSteering(index) {
    steer = index === 1;
    watch();
  }
  const seed = html("input", {
    type: "number",
    min: 0,
    value: at.seed,
    onchange: () => {
      seed.value = at.seed = wholeNumber(seed.value, at.seed);
      changed(false);
    },
  });
  const cases = lesson.cases.map(({ name }, index) => [symbol(index), name]);
  const knobs = html(
    "div",
    { class: "knobs" },
    lesson.knobs.map((knob, index) => slider(knob, at.knobs[index], turn(index))),
    html("label", { class: "seed" }, "Seed", seed),
    cases.length > 1 && options("Watch", cases, at.case, pickCase),
    lesson.steer && options("Who steers", ["The controller", "You"], +steer, pickSteering),
  );

  const edit = () =>
    ask("check", { source: { lesson: at } }).then(
      ({ text }) => (location.hash = linkTo({ scenario: text })),
      (error) => (problem.textContent = error.message),
    );
  const results = html(
    "section",
    { class: "results", "aria-label": "Results" },
    problem,
    figures.element,
    html("p", { class: "hint" }, html("span", {}, figures.key, status), button("Open in the editor", edit)),
  );
  const locked = html("p", { class: "locked" }, "Commit to a prediction, and the knobs and plots appear here.");
  // Whoever steers must see the sensor beside the buttons.
  const lower = lesson.steer ? [run.below, results] : [results, run.below];
  const bench = html("div", { class: "bench unopened" }, run.element, locked);

  function unlock() {
    bench.classList.remove("unopened");
    bench.prepend(knobs);
    locked.replaceWith(...lower);
    measure();
  }

  watch();
  if (notebook.entry(lesson).choice) unlock();
  return {
    title: lesson.title,
    element: html("div", { class: "split" }, story(lesson, index + 1, lessons[index + 1], unlock), bench),
    close() {
      run.close();
      work.cancel();
    },
  };
}

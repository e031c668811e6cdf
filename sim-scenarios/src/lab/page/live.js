// One run of the engine that can be played, paused, stepped and meddled with.

import { ask } from "./api.js";
import { chainView } from "./chain.js";
import { button, html, setChildren } from "./dom.js";
import { clock, measure, number, plain } from "./format.js";
import { picture } from "./picture.js";
import { countOverTime, loopOverTime } from "./timeline.js";

const PACES = [0.25, 1, 4, 20, 100, 2000];
const [FRAME_MS, CHART_MS] = [33, 150];
/** How long a clicked node is down, in seconds of watching, where nodes have no repair time of their own. */
const OUTAGE = 5;

function averages({ time, completed, job_seconds, response_seconds }, showsProduct) {
  const [rate, response] = [completed / time, completed ? response_seconds / completed : null];
  const figure = (label, value) => html("div", {}, html("dt", {}, label), html("dd", {}, value));
  return [
    figure("Mean jobs inside, L", number(job_seconds / time)),
    figure("Throughput, λ", time ? `${number(rate)}/s` : "–"),
    figure("Mean response, T", measure("s").show(response)),
    showsProduct && figure("λ · T", number(completed ? rate * response : null)),
  ];
}

/** `element` is the picture and `below` its charts. `finished` hears the last frame of a run that ends. */
export function live({ showsProduct = false, finished = () => {} } = {}) {
  // What was asked for, the engine's answer to that, its chart over time, and its latest frame.
  let run, setup, timeline, latest;
  let isPlaying = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  let isClosed = false;
  let areChartsStale = false;
  let queue = Promise.resolve();
  let [lastTick, lastCharts] = [0, 0];

  const view = picture((node) => act({ fail: { node, outage: OUTAGE * run.speed } }));
  const chain = chainView();
  const play = button("", playOrPause, { class: "play" });
  const step = button("Step", takeStep);
  const pace = html(
    "select",
    {},
    PACES.map((pace) => html("option", { value: pace, selected: pace === 1 }, `${plain(pace)}×`)),
  );
  const [time, size] = [html("span", { class: "clock" }), html("output", { "aria-label": "Nodes ordered" })];
  const wheel = html(
    "span",
    { class: "wheel", hidden: true },
    button("− node", () => act({ resize: -1 })),
    size,
    button("+ node", () => act({ resize: 1 })),
  );
  const [figures, news] = [html("dl", { class: "figures" }), html("p", { class: "news" })];
  const [problem, below] = [html("p", { class: "problem", role: "alert" }), html("div", { class: "below" })];
  const controls = html(
    "div",
    { class: "controls" },
    play,
    step,
    button("Restart", () => load(run)),
    html("label", {}, "Speed ", pace),
    wheel,
    time,
  );
  const element = html(
    "section",
    { class: "live", "aria-label": "Live picture" },
    controls,
    problem,
    view.element,
    html("div", { class: "underneath" }, figures, view.key, news),
  );

  function setPlaying(playing) {
    isPlaying = playing;
    play.textContent = playing ? "Pause" : "Play";
    // A screen reader could not keep up with a run at play.
    news.setAttribute("aria-live", playing ? "off" : "polite");
  }

  function playOrPause() {
    if (latest?.over) load(run);
    setPlaying(latest?.over || !isPlaying);
  }

  function takeStep() {
    setPlaying(false);
    act("step");
  }

  /** Requests go one at a time, so that frames come in order. */
  function enqueue(work) {
    queue = queue
      .then(() => isClosed || work())
      .catch((error) => {
        problem.textContent = error.message;
        setPlaying(false);
      });
    return queue;
  }

  const act = (action) => enqueue(async () => setup && show(await ask("act", { session: setup.session, action })));

  function show(frame) {
    if (isClosed) return;
    if (frame.over && !latest?.over) finished(frame);
    if (frame.over) play.textContent = "Again";
    [latest, areChartsStale] = [frame, true];
    view.draw(frame, pace.value <= 1 || !isPlaying);
    timeline.note(frame);
    time.textContent = clock(frame.time);
    size.textContent = frame.size;
    setChildren(figures, averages(frame, showsProduct));
    // What happened in the latest instant with news.
    const told = frame.picture.news.filter(([at], _, all) => at === all.at(-1)[0]);
    news.textContent = told.map(([, sentence]) => sentence).join("; ");
  }

  function load(next) {
    if (!next) return;
    const wanted = (run = { ...next });
    enqueue(async () => {
      if (run !== wanted) return;
      setup = await ask("start", { source: run.source, steer: run.steer ?? false, replaces: setup?.session });
      timeline = setup.law ? loopOverTime(setup) : countOverTime(setup);
      setChildren(below, timeline.element, setup.frame.chain && chain.element);
      [wheel.hidden, problem.textContent] = [!setup.frame.rival, ""];
      view.reset(setup);
      setPlaying(isPlaying);
      show(setup.frame);
    });
  }

  async function tick(now) {
    if (isClosed) return;
    if (now - lastTick >= FRAME_MS) {
      // After a stall the run goes on from where it was, and does not leap.
      const elapsed = Math.min(now - lastTick, 250) / 1000;
      lastTick = now;
      if (isPlaying && latest && !latest.over) await act({ advance: elapsed * run.speed * pace.value });
    }
    if (areChartsStale && now - lastCharts >= CHART_MS) {
      [areChartsStale, lastCharts] = [false, now];
      timeline.draw();
      if (latest.chain) chain.draw(latest.chain);
    }
    requestAnimationFrame(tick);
  }

  setPlaying(isPlaying);
  requestAnimationFrame(tick);
  return { element, below, load, close: () => (isClosed = true) };
}

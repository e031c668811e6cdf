// The free mode: any scenario, checked as it is typed.

import { button, download, html, setChildren, table } from "./dom.js";
import { drafts, keepDrafts } from "./drafts.js";
import { ask } from "./engine.js";
import { measure, supported } from "./format.js";
import { linkTo, remember } from "./link.js";
import { live } from "./live.js";
import { onStored } from "./storage.js";
import { Latest, progress, rounds } from "./work.js";

const PAUSE_MS = 200;

export const SAMPLE = `// Jobs of four maps and a reduce, on nodes that fail.
(
    workload: (
        arrivals: Poisson(rate: 0.5),
        jobs: [(
            map: (tasks: 4, work: Exp(mean: 2.5)),
            reduce: (tasks: 1, shuffle: 2, work: 2),
        )],
    ),
    cluster: (nodes: 4, cores: 2, slots: Shared(2)),
    failures: (
        uptime: Exp(mean: "3min"),
        repair: Exp(mean: 15),
        crews: 1,
    ),
    admission: (max_jobs: 12),
    run: (until: Jobs(10_000), seed: 1),
)
`;

/**
 * A copy of the text that lies under the text area, to number its lines and mark an error.
 * @param {string} text @param {Place} [place]
 */
function backdrop(text, place) {
  return text.split("\n").map((line, index) => {
    if (place?.line !== index + 1) return html("div", {}, line || " ");
    const [from, to] = [place.column, place.column + Math.max(1, place.length)];
    return html(
      "div",
      { class: "faulty" },
      line.slice(0, from),
      html("mark", {}, line.slice(from, to) || " "),
      line.slice(to),
    );
  });
}

/** All jobs' metrics beside theory, and then each class's. @param {Results} results @param {Units} units */
function tables({ metrics, absent, classes, models }, units) {
  // The catalogue lists every metric but the percentiles that a scenario adds.
  const measureOf = (/** @type {string} */ name) => measure(units[name] ?? "s");
  /** @param {[string, Estimate | null]} entry */
  const simulated = ([name, estimate]) => {
    const unit = measureOf(name);
    // A narrow screen may break the name after an underscore.
    const words = name.split(/(?<=_)/).map((word) => [word, html("wbr")]);
    const found = estimate ? supported(estimate) : { absent: absent[name] };
    return [words, unit.estimate(found), unit.interval(found)];
  };
  const theory = (/** @type {string} */ name) => {
    const judges = models.filter((model) => name in model.metrics);
    const model = judges.find((judge) => judge.exact) ?? judges[0];
    if (!model) return "–";
    return [
      model.exact ? "" : "≈\u00a0",
      measureOf(name).show(model.metrics[name]),
      " ",
      html("small", {}, model.model),
    ];
  };
  const all = Object.entries(metrics).map((entry) => [...simulated(entry), theory(entry[0])]);
  return [
    table(["Metric", "Simulated", "95% interval", "Theory, and its model"], all),
    classes.length > 1 &&
      classes.map(({ name, metrics }) =>
        table([`Class ${name}`, "Simulated", "95% interval"], Object.entries(metrics).map(simulated)),
      ),
  ];
}

/**
 * Opens an example or an earlier draft. It follows the drafts until `signal` is aborted.
 * @param {Catalogue["examples"]} examples @param {HTMLTextAreaElement} area @param {AbortSignal} signal
 */
function picker(examples, area, signal) {
  const select = html("select");
  /** @type {Catalogue["examples"]} */
  let offers = [];
  function list() {
    const earlier = drafts().filter((text) => text !== area.value);
    const next = [...earlier.map((text, index) => ({ name: `My earlier text ${index + 1}`, text })), ...examples];
    if (next.length === offers.length && next.every(({ text }, index) => text === offers[index].text)) return;
    offers = next;
    setChildren(
      select,
      offers.map(({ name, text }) => html("option", { selected: text === area.value }, name)),
    );
  }
  list();
  area.addEventListener("input", list);
  onStored(list, signal);
  // As a new address, so that Back brings back what was typed.
  const open = () => location.assign(linkTo({ scenario: offers[select.selectedIndex].text }));
  return html("div", { class: "controls" }, html("label", {}, "Start from ", select), button("Load", open));
}

/** @param {Catalogue} catalogue @param {string | null} linked @returns {Page} */
export function editorPage({ examples, units }, linked) {
  const run = live();
  const [work, open] = [new Latest(), new AbortController()];
  let text = linked || drafts()[0] || SAMPLE;
  let timer = 0;
  /** @type {Results | undefined} */
  let results;
  const area = html("textarea", {
    spellcheck: "false",
    autocapitalize: "off",
    "aria-label": "Scenario",
    "aria-describedby": "problem",
    oninput: typed,
  });
  const lines = html("div", { "aria-hidden": "true" });
  const problem = html("p", { id: "problem", class: "problem", role: "alert" });
  const numbers = html("div", { class: "numbers" });
  const warnings = html("ul", { class: "warnings" });
  const status = html("span", { class: "status" });
  const save = button("Download results", () => download("results.json", JSON.stringify(results, null, 2)));
  const warn = (/** @type {string[]} */ list) =>
    warnings.replaceChildren(...[...new Set(list)].map((warning) => html("li", {}, warning)));

  function typed() {
    text = area.value;
    // Until the pause is over, a reload must take the draft and not the older text in the address.
    remember(linkTo({ scenario: "" }));
    refresh();
  }

  function refresh() {
    work.cancel();
    setChildren(lines, backdrop(text));
    [save.disabled, status.textContent] = [true, ""];
    numbers.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(() => work.run(simulate, complain), PAUSE_MS);
  }

  /** @param {AbortSignal} signal */
  async function simulate(signal) {
    const source = { text };
    remember(linkTo({ scenario: text }));
    const checked = await ask("check", { source }, signal);
    [problem.textContent, status.textContent] = ["", "Simulating"];
    area.removeAttribute("aria-invalid");
    warn(checked.warnings);
    run.load({ source, speed: checked.speed });
    for (const replications of rounds(checked.replications)) {
      results = await ask("measure", { source, replications }, signal);
      setChildren(numbers, tables(results, units));
      numbers.removeAttribute("aria-busy");
      status.textContent = progress(replications, checked.replications);
      [save.disabled, save.textContent] = [false, results.partial ? "Download results (partial)" : "Download results"];
    }
    warn([...checked.warnings, ...(results?.warnings ?? [])]);
  }

  /** @param {Complaint} complaint */
  function complain({ message, place }) {
    [problem.textContent, status.textContent] = [place ? `Line ${place.line}: ${message}` : message, ""];
    if (place) area.setAttribute("aria-invalid", "true");
    setChildren(lines, backdrop(area.value, place));
  }

  area.value = text;
  keepDrafts(area, [SAMPLE, ...examples.map((example) => example.text)]);
  refresh();
  return {
    title: "Editor",
    element: html(
      "div",
      { class: "split even" },
      html(
        "section",
        { class: "story" },
        html("h1", {}, "Your own scenario"),
        picker(examples, area, open.signal),
        html("div", { class: "editor" }, lines, area),
        problem,
        html(
          "div",
          { class: "controls" },
          button("Download scenario", () => download("scenario.ron", area.value)),
          save,
        ),
      ),
      html(
        "div",
        { class: "bench" },
        run.element,
        run.below,
        html(
          "section",
          { class: "results", "aria-label": "Results" },
          warnings,
          numbers,
          html("p", { class: "hint" }, html("span", {}, "≈ marks a model that is not exact here. ", status)),
        ),
      ),
    ),
    close() {
      run.close();
      work.cancel();
      open.abort();
      clearTimeout(timer);
    },
  };
}

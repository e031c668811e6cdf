// The free mode: any scenario, checked as it is typed.

import { Latest, ask, progress, rounds } from "./api.js";
import { button, download, html, setChildren, table } from "./dom.js";
import { measure } from "./format.js";
import { linkTo, remember } from "./link.js";
import { live } from "./live.js";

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

/** What the editor last held, for coming back from a lesson. */
let draft = SAMPLE;

/** A copy of the text that lies under the text area, to number its lines and mark an error. */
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

function metrics({ metrics, models }, units) {
  const row = ([name, estimate]) => {
    const [unit, judges] = [measure(units[name]), models.filter((model) => name in model.metrics)];
    const model = judges.find((judge) => judge.exact) ?? judges[0];
    const theory = model ? (model.exact ? "" : "≈ ") + unit.show(model.metrics[name]) : "–";
    return [name, unit.show(estimate.mean), unit.interval(estimate), theory, model?.model ?? ""];
  };
  return table(["Metric", "Simulated", "95% interval", "Theory", "Model"], Object.entries(metrics).map(row));
}

export function editorPage({ examples, units }, text) {
  const run = live();
  const work = new Latest();
  let results, timer;
  const area = html("textarea", {
    spellcheck: "false",
    autocapitalize: "off",
    "aria-label": "Scenario",
    "aria-describedby": "problem",
    oninput: edited,
  });
  const lines = html("div", { "aria-hidden": "true" });
  const problem = html("p", { id: "problem", class: "problem", role: "alert" });
  const numbers = html("div", { class: "numbers" });
  const warnings = html("ul", { class: "warnings" });
  const status = html("span", { class: "status" });
  const save = button("Download results", () => download("results.json", JSON.stringify(results, null, 2)));
  const warn = (list) =>
    setChildren(
      warnings,
      [...new Set(list)].map((warning) => html("li", {}, warning)),
    );

  function edited() {
    draft = area.value || SAMPLE;
    work.cancel();
    setChildren(lines, backdrop(area.value));
    save.disabled = true;
    numbers.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(() => work.run(simulate, complain), PAUSE_MS);
  }

  async function simulate(signal) {
    const source = { text: area.value };
    remember({ scenario: source.text });
    const checked = await ask("check", { source }, signal);
    [problem.textContent, status.textContent] = ["", "Simulating"];
    area.removeAttribute("aria-invalid");
    warn(checked.warnings);
    run.load({ source, speed: checked.speed });
    for (const replications of rounds(checked.replications)) {
      results = await ask("measure", { source, replications }, signal);
      setChildren(numbers, metrics(results, units));
      numbers.removeAttribute("aria-busy");
      status.textContent = progress(replications, checked.replications);
      save.disabled = false;
    }
    warn([...checked.warnings, ...results.warnings]);
  }

  function complain({ message, place }) {
    [problem.textContent, status.textContent] = [place ? `Line ${place.line}: ${message}` : message, ""];
    if (place) area.setAttribute("aria-invalid", "true");
    setChildren(lines, backdrop(area.value, place));
  }

  const picker = html(
    "select",
    {},
    examples.map((example) => html("option", { selected: example.text === text }, example.name)),
  );
  // As a new address, so that Back brings back what was typed.
  const open = () => (location.hash = linkTo({ scenario: examples[picker.selectedIndex].text }));
  area.value = text || draft;
  edited();
  return {
    title: "Editor",
    element: html(
      "div",
      { class: "split even" },
      html(
        "section",
        { class: "story" },
        html("h1", {}, "Your own scenario"),
        html("div", { class: "controls" }, html("label", {}, "Start from ", picker), button("Load", open)),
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
          numbers,
          html("p", { class: "hint" }, html("span", {}, "≈ marks a model that is not exact here. ", status)),
          warnings,
        ),
      ),
    ),
    close() {
      run.close();
      work.cancel();
      clearTimeout(timer);
    },
  };
}

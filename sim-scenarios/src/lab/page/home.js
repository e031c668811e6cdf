// The first page: a cluster at work, the lessons, and the hand-in.

import { button, download, html, prose } from "./dom.js";
import { SAMPLE } from "./editor.js";
import { linkTo } from "./link.js";
import { live } from "./live.js";
import * as notebook from "./notebook.js";

const WELCOME = `This is a simulated cluster at work. Jobs pass a proxy, wait, and run as tasks on the nodes. Each
  task bears its job's number. *Click a node*, and see what its failure does.

  Each lesson asks one question. Commit to a prediction, then turn the knobs and find out. A wrong guess costs nothing,
  and you will remember the answer better for it.`;

export function homePage(catalogue) {
  const { lessons } = catalogue;
  const next = lessons.find((lesson) => !notebook.entry(lesson).explained) ?? lessons[0];
  const run = live();
  run.load({ source: { text: SAMPLE }, speed: 2 });
  const card = (lesson, index) => {
    const { choice, explained } = notebook.entry(lesson);
    return html(
      "li",
      {},
      html(
        "a",
        { href: linkTo({ lesson: lesson.id }) },
        html("b", {}, String(index + 1)),
        html("span", {}, lesson.title),
        html("small", {}, explained ? "✓ done" : choice ? "begun" : ""),
      ),
    );
  };
  const name = html("input", {
    autocomplete: "name",
    value: notebook.student(),
    oninput: () => notebook.sign(name.value),
  });
  const handIn = () => download("hand-in.json", JSON.stringify(notebook.handIn(catalogue), null, 2));
  function forget() {
    if (!confirm("Forget every prediction and result in this browser?")) return;
    notebook.clear();
    location.reload();
  }
  return {
    title: "Lessons",
    element: html(
      "div",
      { class: "split" },
      html(
        "section",
        { class: "story" },
        html("h1", {}, "Why do jobs wait?"),
        prose(WELCOME),
        html("a", { class: "primary", href: linkTo({ lesson: next.id }) }, `Go to lesson ${lessons.indexOf(next) + 1}`),
        html("h2", {}, "Hand in"),
        html("p", {}, "Your predictions, seeds and results stay in this browser until you download them."),
        html("p", {}, html("label", {}, "Your name ", name)),
        html("div", { class: "controls" }, button("Download my work", handIn), button("Start over", forget)),
        html("p", { class: "hint" }, html("a", { href: linkTo({ key: "" }) }, "For teachers: the answer key")),
      ),
      html("div", { class: "bench" }, run.element, html("ol", { class: "lessons" }, lessons.map(card))),
    ),
    close: run.close,
  };
}

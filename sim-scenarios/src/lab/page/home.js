// The first page: a cluster at work, the lessons, and the hand-in.

import { button, download, html } from "./dom.js";
import { SAMPLE } from "./editor.js";
import { live } from "./live.js";
import * as notebook from "./notebook.js";

export function homePage(catalogue) {
  const run = live();
  run.load({ source: { text: SAMPLE }, speed: 1.5 });
  const card = (lesson, index) => {
    const { choice, explained } = notebook.entry(lesson);
    return html("li", {}, html("a", { href: `#${new URLSearchParams({ lesson: lesson.id })}` },
      html("b", {}, String(index + 1)), html("span", {}, lesson.title), html("small", {}, explained ? "✓ done" : choice ? "begun" : "")));
  };
  const name = html("input", { autocomplete: "name", value: notebook.student(), oninput: () => notebook.sign(name.value) });
  const handIn = () => download("hand-in.json", JSON.stringify(notebook.handIn(catalogue), null, 2));
  const forget = () => confirm("Forget every prediction and result in this browser?") && (notebook.clear(), location.reload());
  return {
    title: "Lessons",
    element: html("div", { class: "split" },
      html("section", { class: "story" },
        html("h1", {}, "Why do jobs wait?"),
        html("p", {}, "This is a simulated cluster at work. Jobs pass a proxy, wait, and run as tasks on the nodes. Click a node, and see what its failure does."),
        html("p", {}, "Each lesson asks one question. Commit to a prediction first: a wrong guess that you have owned teaches more than a right answer that you were told."),
        html("h2", {}, "Hand in"),
        html("p", {}, "Your predictions, seeds and results stay in this browser until you download them."),
        html("p", {}, html("label", {}, "Your name ", name)),
        html("div", { class: "controls" }, button("Download my work", handIn, { class: "primary" }), button("Start over", forget)),
        html("p", { class: "hint" }, html("a", { href: "#key" }, "For teachers: the answer key"))),
      html("div", { class: "bench" }, run.element, html("ol", { class: "lessons" }, catalogue.lessons.map(card)))),
    close: run.close,
  };
}

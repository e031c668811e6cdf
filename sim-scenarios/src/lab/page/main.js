// Shows the page that the address names. All state that a link should carry is after its #.

import { ask } from "./api.js";
import { html, setChildren } from "./dom.js";
import { editorPage } from "./editor.js";
import { homePage } from "./home.js";
import { keyPage } from "./key.js";
import { lessonPage } from "./lesson.js";
import * as notebook from "./notebook.js";

const [main, nav, large, copy] = ["main", "nav", "#large", "#link"].map((selector) => document.querySelector(selector));
let page;

function show(catalogue) {
  const link = new URLSearchParams(location.hash.slice(1));
  const lesson = catalogue.lessons.find((lesson) => lesson.id === link.get("lesson"));
  page?.close();
  if (lesson) page = lessonPage(catalogue, lesson, link);
  else if (link.has("scenario")) page = editorPage(catalogue, link.get("scenario"));
  else page = link.has("key") ? keyPage(catalogue) : homePage(catalogue);
  const isLost = link.has("lesson") && !lesson;
  setChildren(main, isLost && html("p", { class: "problem" }, `This lab has no lesson “${link.get("lesson")}”.`), page.element);
  document.title = `${page.title} · Queueing lab`;
  const tab = (other, index) => html("a", {
    href: `#${new URLSearchParams({ lesson: other.id })}`,
    title: other.title,
    "aria-label": `${index + 1}. ${other.title}`,
    "aria-current": other === lesson && "page",
  }, String(index + 1));
  setChildren(nav, catalogue.lessons.map(tab), html("a", { href: "#scenario", "aria-current": link.has("scenario") && "page" }, "Editor"));
  tickOff(catalogue);
}

function tickOff({ lessons }) {
  lessons.forEach((lesson, index) => nav.children[index]?.classList.toggle("done", Boolean(notebook.entry(lesson).explained)));
}

large.addEventListener("click", () => large.setAttribute("aria-pressed", document.documentElement.classList.toggle("large")));
copy.addEventListener("click", async () => {
  copy.textContent = await navigator.clipboard.writeText(location.href).then(() => "Copied", () => "Copy the address bar");
  setTimeout(() => (copy.textContent = "Copy link"), 2000);
});

try {
  const catalogue = await ask("catalogue");
  addEventListener("notebook", () => tickOff(catalogue));
  addEventListener("hashchange", () => {
    show(catalogue);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  show(catalogue);
} catch (error) {
  setChildren(main, html("p", { class: "problem" }, error.message));
}

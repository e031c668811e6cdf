// Shows the page that the address names.

import { button, html, setChildren } from "./dom.js";
import { editorPage } from "./editor.js";
import { ask } from "./engine.js";
import { guardDoubleClicks } from "./gestures.js";
import { homePage } from "./home.js";
import { keyPage } from "./key.js";
import { lessonPage } from "./lesson.js";
import { followLink, isNewer, linkTo } from "./link.js";
import * as notebook from "./notebook.js";
import { hasUnsaved, load, onStored, store } from "./storage.js";

const LARGE = "mrsim-lab-large-1";
const UNSAVED = "This browser does not let the lab save. Download your work before you close or reload the page.";

const [main, nav] = [html("main", { tabindex: -1 }), html("nav", { "aria-label": "Lessons" })];
const [connection, unsaved] = [0, 1].map(() => html("p", { class: "problem", role: "alert" }));
const large = button("Large text", () => store(LARGE, !load(LARGE, false)));
const copy = button("Copy link", async () => {
  // Only a secure page has a clipboard.
  const isCopied = await navigator.clipboard?.writeText(location.href).then(
    () => true,
    () => false,
  );
  copy.textContent = isCopied ? "Copied" : "Copy the address bar";
  setTimeout(() => setChildren(copy, "Copy link"), 2000);
});
/** @type {Page | undefined} */
let page;

/**
 * @param {Catalogue} catalogue @param {URLSearchParams} link
 * @returns {Page & { problems?: string[], tab?: Lesson | "editor" }}
 */
function pageFor(catalogue, link) {
  const home = (/** @type {string[]} */ ...problems) => ({
    ...homePage(catalogue),
    problems: [...problems, ...(catalogue.problems ?? [])],
  });
  if (isNewer(link)) return home("This link was made by a newer mrsim. Install that to open it.");
  if (link.has("scenario")) return { ...editorPage(catalogue, link.get("scenario")), tab: "editor" };
  if (!link.has("lesson")) return link.has("key") ? keyPage(catalogue) : home();
  const lesson = catalogue.lessons.find((lesson) => lesson.id === link.get("lesson"));
  if (!lesson) return home(`This lab has no lesson “${link.get("lesson")}”.`);
  return { ...lessonPage(catalogue, lesson, link), tab: lesson };
}

/** @param {Catalogue} catalogue */
function show(catalogue) {
  page?.close();
  page = undefined;
  const next = pageFor(catalogue, followLink());
  page = next;
  const problems = next.problems?.map((problem) => html("p", { class: "problem" }, problem));
  setChildren(main, problems, page.element);
  document.title = `${page.title} · Queueing lab`;
  const tabs = catalogue.lessons.map((lesson, index) =>
    html(
      "a",
      {
        href: linkTo({ lesson: lesson.id }),
        title: lesson.title,
        "aria-label": `${index + 1}. ${lesson.title}`,
        "aria-current": lesson === next.tab && "page",
      },
      String(index + 1),
    ),
  );
  const editor = html(
    "a",
    { href: linkTo({ scenario: "" }), "aria-current": next.tab === "editor" && "page" },
    "Editor",
  );
  setChildren(nav, tabs, editor);
  tickOff(catalogue);
}

/** @param {Catalogue} catalogue */
function tickOff({ lessons }) {
  for (const [index, lesson] of lessons.entries()) {
    nav.children[index].classList.toggle("done", Boolean(notebook.entry(lesson).explained));
  }
}

function followStorage() {
  large.ariaPressed = String(document.documentElement.classList.toggle("large", load(LARGE, false)));
  unsaved.textContent = hasUnsaved() ? UNSAVED : "";
}

const header = html("header", {}, html("a", { class: "brand", href: "#" }, "Queueing lab"), nav, copy, large);
setChildren(main, "Loading the lab…");
setChildren(document.body, header, main, html("div", { class: "notices" }, connection, unsaved));
guardDoubleClicks();
followStorage();
onStored(followStorage);
addEventListener("connection", (event) => setChildren(connection, /** @type {CustomEvent} */ (event).detail));

ask("catalogue", {}).then(
  (catalogue) => {
    notebook.open(catalogue);
    addEventListener("hashchange", () => {
      show(catalogue);
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
    });
    show(catalogue);
    onStored(() => (page?.isStale?.() ? show(catalogue) : tickOff(catalogue)));
  },
  (error) => setChildren(main, html("p", { class: "problem" }, error.message)),
);

// Shows the page that the address names.

import { ask } from "./api.js";
import { html, setChildren } from "./dom.js";
import { editorPage } from "./editor.js";
import { homePage } from "./home.js";
import { keyPage } from "./key.js";
import { lessonPage } from "./lesson.js";
import { currentLink, isNewer, linkTo } from "./link.js";
import * as notebook from "./notebook.js";

const [main, nav, large, copy] = ["main", "nav", "#large", "#link"].map((selector) => document.querySelector(selector));
let page;

function pageFor(catalogue, link) {
  const lost = (problem) => ({ ...homePage(catalogue), problem });
  if (isNewer(link)) return lost("This link was made by a newer mrsim. Install that to open it.");
  if (link.has("scenario")) return { ...editorPage(catalogue, link.get("scenario")), isEditor: true };
  if (!link.has("lesson")) return link.has("key") ? keyPage(catalogue) : homePage(catalogue);
  const lesson = catalogue.lessons.find((lesson) => lesson.id === link.get("lesson"));
  if (!lesson) return lost(`This lab has no lesson “${link.get("lesson")}”.`);
  return { ...lessonPage(catalogue, lesson, link), lesson };
}

function show(catalogue) {
  page?.close();
  page = pageFor(catalogue, currentLink());
  setChildren(main, page.problem && html("p", { class: "problem" }, page.problem), page.element);
  document.title = `${page.title} · Queueing lab`;
  const tab = (other, index) =>
    html(
      "a",
      {
        href: linkTo({ lesson: other.id }),
        title: other.title,
        "aria-label": `${index + 1}. ${other.title}`,
        "aria-current": other === page.lesson && "page",
      },
      String(index + 1),
    );
  const editor = html("a", { href: linkTo({ scenario: "" }), "aria-current": page.isEditor && "page" }, "Editor");
  setChildren(nav, catalogue.lessons.map(tab), editor);
  tickOff(catalogue);
}

function tickOff({ lessons }) {
  lessons.forEach((lesson, index) =>
    nav.children[index]?.classList.toggle("done", Boolean(notebook.entry(lesson).explained)),
  );
}

large.addEventListener("click", () =>
  large.setAttribute("aria-pressed", document.documentElement.classList.toggle("large")),
);
copy.addEventListener("click", async () => {
  copy.textContent = await navigator.clipboard.writeText(location.href).then(
    () => "Copied",
    () => "Copy the address bar",
  );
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

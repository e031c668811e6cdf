// Builds elements. Text only ever becomes text nodes, so nothing that a lesson says can run.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  setChildren(element, children);
  return element;
}

/** Takes nested lists, and skips null and false. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (text, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, text);

/** A table whose rows start with their own heading. */
export function table(headings, rows) {
  const row = ([first, ...rest]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, first),
      rest.map((cell) => html("td", {}, cell)),
    );
  const head = html(
    "tr",
    {},
    headings.map((heading) => html("th", { scope: "col" }, heading)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(row)));
}

/** Radio buttons, one for each label. */
export function options(legend, labels, chosen, choose) {
  const option = (label, index) => {
    const input = html("input", {
      type: "radio",
      name: legend,
      checked: index === chosen,
      onchange: () => choose(index),
    });
    return html("label", {}, input, html("span", {}, label));
  };
  return html("fieldset", {}, html("legend", {}, legend), labels.map(option));
}

/** Paragraphs at blank lines, with *emphasis* and `formulas`. */
export function prose(text) {
  const piece = (part, index) => (index % 2 ? html(part[0] === "`" ? "code" : "strong", {}, part.slice(1, -1)) : part);
  const paragraph = (words) =>
    html("p", { class: /^`[^`]+`$/.test(words) && "formula" }, words.split(/(`[^`]+`|\*[^*\s][^*]*\*)/).map(piece));
  // A number stays on one line with its unit.
  const tidy = (words) =>
    words
      .trim()
      .replace(/[ \t\r\n]+/g, " ")
      .replace(/(\d) (ms|s|min|h)\b/g, "$1\u00a0$2");
  return text
    .trim()
    .split(/\n\s*\n/)
    .map(tidy)
    .map(paragraph);
}

/** Makes the children of `parent` match `items`. Those that stay are not rebuilt, and so keep focus and motion. */
export function reconcile(parent, items, keyOf, create, update = () => {}) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const keys = items.map((item) => String(keyOf(item)));
  const wanted = new Set(keys);
  for (const child of [...parent.children]) if (!wanted.has(child.dataset.key)) child.remove();
  items.forEach((item, index) => {
    const child = old.get(keys[index]) ?? create(item);
    old.delete(keys[index]);
    child.dataset.key = keys[index];
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    update(child, item);
  });
  while (parent.children.length > items.length) parent.lastChild.remove();
}

export function download(name, text) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

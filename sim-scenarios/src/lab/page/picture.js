// The cluster as it is now: the proxy, the waiting jobs, and the tasks in the nodes' slots.

import { button, html, reconcile, setChildren } from "./dom.js";
import { plain } from "./format.js";

const STATES = { up: "", booting: "booting", draining: "draining", waiting: "no crew", repair: "in repair" };
/** Empty slots are drawn on nodes with at most this many. */
const DRAWN_SLOTS = 8;
const SHAPES = 3;
const isCalm = matchMedia("(prefers-reduced-motion: reduce)");

const chip = (job, kind) => html("span", { class: `job ${kind}` }, String(job % 1000));
const shapeOf = (number) => `class${(number ?? 0) % SHAPES}`;
const stage = (name, ...parts) => html("div", { class: `stage ${name}` }, parts);

function slide(element, from) {
  const to = element.getBoundingClientRect();
  const start = `translate(${from.x - to.x}px, ${from.y - to.y}px) scaleX(${Math.min(1, from.width / to.width)})`;
  element.animate({ transform: [start, "none"] }, { duration: 220, easing: "ease-out" });
}

function legend({ reduces, classes }) {
  const swatch = (name) => html("span", {}, html("span", { class: `task swatch ${name}` }, html("i")), name);
  const kind = (name, number) => html("span", {}, html("span", { class: `job swatch ${shapeOf(number)}` }), name);
  return [
    (reduces ? ["map", "shuffle", "reduce"] : []).map(swatch),
    classes.length > 1 && classes.slice(0, SHAPES).map(kind),
  ];
}

function admission({ jobs, max_jobs, clients }) {
  if (max_jobs != null) return `${jobs} of ${max_jobs} inside`;
  if (clients != null) return clients === 1 ? "1 client" : `${clients} clients`;
  return "no limit";
}

export function picture(fail) {
  const [gate, tally, refused] = [html("div"), html("div"), html("div", { class: "refused" })];
  const [waiting, queue] = [html("h3"), html("div", { class: "queue" })];
  const nodes = html("div", { class: "nodes", role: "group", "aria-label": "Nodes", onkeydown: moveFocus });
  const [key, done] = [html("span", { class: "key" }), html("span")];
  const element = html(
    "div",
    { class: "picture" },
    stage("proxy", html("h3", {}, "Proxy"), gate, tally, refused),
    stage("line", waiting, queue),
    stage("cluster", html("h3", {}, html("span", {}, "Nodes ", html("small", {}, "click to fail")), done), nodes),
  );
  let setup;

  // The nodes are one stop for the Tab key, and the arrows move among them.
  function moveFocus(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const next = step && event.target[step > 0 ? "nextElementSibling" : "previousElementSibling"];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  }

  function drawNode(box, node, moves, places) {
    const [label, slots] = box.children;
    const state = STATES[node.state] || (node.running > DRAWN_SLOTS ? `${node.running} tasks` : "");
    box.className = `node ${node.state}`;
    box.setAttribute("aria-label", `Node ${node.node}, ${STATES[node.state] || "up"}. Fail it`);
    label.textContent = state || (nodes.classList.contains("many") ? "" : `node ${node.node}`);
    const free = Math.max(0, (setup.slots <= DRAWN_SLOTS ? setup.slots : 1) - node.tasks.length);
    const items = [...node.tasks, ...Array.from({ length: free }, (_, slot) => ({ slot }))];
    const create = (task) => {
      if (!task.stage) return html("span", { class: "task" });
      const bar = html("span", {}, html("i"), html("b", {}, String(task.job % 1000)));
      moves.push([bar, places.get(String(task.job))]);
      return bar;
    };
    const keyOf = (task) => task.slot ?? `${task.job} ${task.stage === "map"} ${task.task}`;
    reconcile(slots, items, keyOf, create, (bar, task) => {
      if (!task.stage) return;
      bar.className = `task ${task.stage} ${shapeOf(task.class)}`;
      bar.style.setProperty("--done", task.done);
    });
  }

  return {
    element,
    key,
    reset(newSetup) {
      setup = newSetup;
      [queue, nodes, refused].forEach((part) => part.replaceChildren());
      nodes.classList.toggle("many", setup.sizes[1] > 16);
      element.classList.toggle("single", setup.sizes[1] === 1 && setup.slots === 1);
      element.classList.toggle("tall", setup.sizes[1] <= 4 && setup.slots <= 2);
      element.classList.toggle("wide", setup.sizes[1] === 1);
      setChildren(key, legend(setup));
    },
    draw(frame, isSlow) {
      const { picture: now, max_jobs: limit } = frame;
      const animates = isSlow && !isCalm.matches;
      const places = new Map(
        animates ? [...queue.children].map((job) => [job.dataset.key, job.getBoundingClientRect()]) : [],
      );
      const moves = [];
      gate.textContent = admission(frame);
      gate.className = limit != null && frame.jobs >= limit ? "full" : "";
      setChildren(
        tally,
        html("div", {}, `${plain(frame.arrived)} arrived`),
        limit != null && html("div", {}, `${plain(frame.rejected)} rejected`),
      );
      reconcile(
        refused,
        now.turned_away,
        (job) => job,
        (job) => chip(job, "rejected"),
      );
      waiting.textContent = `Waiting: ${plain(now.waiting)}`;
      done.textContent = `${plain(frame.completed)} done`;
      reconcile(
        queue,
        now.queue,
        (job) => job.job,
        (job) => {
          const arrival = chip(job.job, shapeOf(job.class));
          moves.push([arrival]);
          return arrival;
        },
      );
      const create = ({ node }) =>
        button([html("span"), html("span", { class: "slots" })], () => fail(node), { tabindex: -1 });
      reconcile(
        nodes,
        now.nodes,
        (node) => node.node,
        create,
        (box, node) => drawNode(box, node, moves, places),
      );
      if (nodes.firstChild && !nodes.querySelector('[tabindex="0"]')) nodes.firstChild.tabIndex = 0;
      if (animates && moves.length <= 8) {
        // A job that is new comes from the proxy, and one that waited from its place in the queue.
        const isNew = (mover) => Number(mover.dataset.key.split(" ")[0]) >= Number(element.dataset.arrived);
        for (const [mover, from] of moves)
          if (from || isNew(mover)) slide(mover, from ?? refused.getBoundingClientRect());
      }
      element.dataset.arrived = frame.arrived;
    },
  };
}

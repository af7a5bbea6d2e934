// What the coding and labelling pages share. Each adds NOUN, ACTIVITY, headerView, helpView and
// show. Everything from the data goes in as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function el(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

// A button does what its key does.
function keyButton(key, label, disabled = false) {
  const shown = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", " ": "Space" }[key] ?? key;
  return el("button", { disabled, onclick: () => press(key) }, el("kbd", {}, shown), label);
}

const buttons = (...children) => el("div.buttons", {}, ...children);
const panel = (title, ...children) => el("section.panel", {}, el("h1", {}, title), ...children);
const cells = (tag, ...contents) => contents.map((content) => el(tag, {}, content));
const tally = (items) => [items.filter((item) => item.done).length, items.length];

const keysView = (keys) =>
  el("dl.keys", {}, keys.flatMap(([key, does]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, does)]));
const veilView = () =>
  el("button", { id: "veil", onclick: () => press(" ") }, el("span", {}, el("kbd", {}, "Space"), " Show the text"));
const noteView = (value, onblur) =>
  el("textarea", { id: "note", rows: 1, maxLength: 10000, dir: "auto", value, placeholder: "Note (N)", ariaLabel: "Note", onblur });

function itemButtons(isConsensus) {
  return buttons(
    keyButton("S", "Skip"),
    keyButton("ArrowLeft", "Previous"),
    keyButton("ArrowRight", "Next"),
    keyButton("V", blurs ? "Stop blurring" : "Blur each text"),
    isConsensus && keyButton("Escape", "List"),
  );
}

function blurCard(view, on) {
  view.querySelector("#card").classList.toggle("blurred", on);
  view.querySelector("#sensitive").inert = on;
}

function closingView() {
  return panel(
    "Close the workbench?",
    el("p", {}, `Your ${NOUN}s are saved. Closing refreshes the tables and the report.`),
    buttons(keyButton("Enter", "Close"), keyButton("Escape", `Keep ${ACTIVITY}`)),
  );
}

function closedView() {
  return panel(
    "The workbench is closed",
    el("p", {}, `Your ${NOUN}s are saved. The terminal says when the report is refreshed, and the ` +
      "same command takes you back to where you stopped."),
  );
}

const undoable = [];
let state; // this person's progress, as the server last sent it
let screen = { keys: {} }; // what is shown: its name, its keys and, if it is an item, that
let blurs = true;
let work = Promise.resolve();

async function ask(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(path + location.search, options).catch(() => {
    const lost = path === "/save" ? ", so that was not saved" : "";
    throw new Error(`The workbench is not running${lost}. Your earlier ${NOUN}s are safe. ` +
      `Run \`modaudit ${NOUN} serve\` again and open its new link.`);
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// Actions run one after another. One meant for a screen that has gone by then is dropped, so
// that a key pressed twice cannot judge a text that nobody has read.
function act(action, meantFor = screen) {
  work = work.then(async () => {
    if (meantFor && meantFor !== screen) return;
    try {
      await action();
      byId("problem").hidden = true;
    } catch (error) {
      tell(""); // or an earlier "Saved" would seem to be about this action
      Object.assign(byId("problem"), { hidden: false, textContent: error.message });
    }
  });
}

function press(key) {
  const action = screen.keys[key.toLowerCase()];
  if (action) act(action);
  return Boolean(action);
}

function tell(text) {
  byId("status").textContent = text;
}

function wayBack() {
  const here = screen;
  return () => draw(here);
}

function help() {
  const back = wayBack();
  show("help", helpView(), { enter: back, escape: back, h: back, "?": back });
}

function askToClose() {
  show("closing", closingView(), { enter: close, q: close, escape: wayBack() });
}

function draw(next) {
  screen = next;
  byId("header").replaceChildren(...headerView(state, screen.item?.round, undoable.length > 0));
  byId("main").replaceChildren(screen.view);
  Object.assign(byId("main").dataset, { view: screen.name, item: screen.item?.id ?? "" });
  scrollTo(0, 0);
}

async function close() {
  await ask("/close", {});
  tell("");
  draw({ name: "closed", view: closedView(), keys: {} });
  byId("header").replaceChildren();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.id === "note") {
    if (key === "Escape" || (key === "Enter" && !event.shiftKey)) target.blur();
    return;
  }
  if ((key === "Enter" || key === " ") && target.matches("button:focus-visible, tr")) return;
  const mayRepeat = key.startsWith("Arrow");
  if (event.repeat && !mayRepeat ? key === " " : press(key)) event.preventDefault();
});

// A clicked button must not keep the focus, or Space would click it again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("pagehide", () => navigator.sendBeacon("/leave" + location.search));

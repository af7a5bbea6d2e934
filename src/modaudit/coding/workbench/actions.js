
// What keys do. The page moves on only after the server has stored a code.

const SKIP = "SKIP";

function show(name, view, keys, more = {}) {
  const common = { z: undo, h: help, "?": help, q: askToClose, ...(!state.alone && { r: reconcile }) };
  draw({ name, view, keys: { ...common, ...keys }, ...more });
}

// A pass goes through one list: the coder's items, those skipped, or the disagreements.
const CODING = { kind: "code", items: () => state.queue, wants: (item) => !item.done, end: showDone };
const SKIPPED = { ...CODING, wants: (item) => item.code === SKIP };
const RECONCILING = { ...CODING, kind: "consensus", items: () => state.disagreements, end: reconcile };

async function showItem(pass, id, isBlurred = blurs) {
  const item = await ask(`/items/${id}/${pass.kind}`);
  const items = pass.items();
  const at = items.findIndex((other) => other.id === id);
  const codes = state.codebook[item.error];
  const isConsensus = pass === RECONCILING;

  async function save(change) {
    const note = view.querySelector("#note").value;
    const saved = await ask("/save", { item: id, kind: pass.kind, note, ...change });
    state = saved.state;
    item.note = note;
    return saved.before;
  }

  async function give(code) {
    if (isBlurred && code !== SKIP) return tell("Show the text first (Space), or skip it (S).");
    undoable.push({ pass, id, code: await save({ code }) });
    const name = codes.find((known) => known.code === code)?.name;
    tell(code === SKIP ? "Skipped. Z undoes it." : `Saved ${code}${name ? ` (${name})` : ""}. Z undoes it.`);
    await advance(pass, item);
  }

  async function saveNote() {
    if (view.querySelector("#note").value === item.note) return;
    await save({});
    tell("Saved the note.");
  }

  function setBlurred(on) {
    isBlurred = on;
    blurCard(view, on);
  }

  const step = (by) => () => {
    tell("");
    if (items[at + by]) return showItem(pass, items[at + by].id);
    if (by > 0) return isConsensus ? reconcile() : resume();
  };
  const place = isConsensus
    ? `Disagreement ${at + 1} of ${items.length} · choose the code that you agree on`
    : `Item ${at + 1} of ${items.length}` + (state.alone ? "" : ` · ${item.round === 1 ? "code together" : "code on your own"}`);
  const view = itemView(item, {
    codes, place, isConsensus,
    give: (code) => act(() => give(code)),
    saveNote: () => act(saveNote, null),
  });
  setBlurred(isBlurred);
  show(isConsensus ? "consensus" : "item", view, {
    ...Object.fromEntries(codes.map((code) => [code.key, () => give(code.code)])),
    " ": () => setBlurred(!isBlurred),
    s: isConsensus || (item.code && item.code !== SKIP) ? step(1) : () => give(SKIP),
    n: () => view.querySelector("#note").focus(),
    v: () => {
      blurs = !blurs;
      return showItem(pass, id);
    },
    arrowleft: step(-1),
    arrowright: step(1),
    ...(isConsensus && { escape: reconcile }),
  }, { item });
}

function advance(pass, from) {
  const items = pass.items();
  const later = items.slice(items.findIndex((item) => item.id === from.id) + 1);
  const next = later.find(pass.wants) ?? (pass === CODING && items.find(pass.wants));
  if (!next) return pass.end();
  if (next.error !== from.error) tell(`${byId("status").textContent} The codes change now.`);
  return pass === CODING ? enter(next) : showItem(pass, next.id);
}

// The first item of a round comes after a note on what the round is for.
function enter(next) {
  const start = () => showItem(CODING, next.id);
  const isBegun = state.queue.some((item) => item.round === next.round && item.done);
  if (isBegun || state.alone) return start();
  show("round", roundView(state, next.round), { enter: start });
}

async function resume() {
  state = await ask("/state");
  const next = state.queue.find(CODING.wants);
  return next ? enter(next) : showDone();
}

function showDone() {
  const skipped = state.queue.filter(SKIPPED.wants);
  show("done", doneView(state, skipped.length), {
    q: close,
    ...(skipped.length && { enter: () => showItem(SKIPPED, skipped[0].id) }),
    ...(state.queue.length && { arrowleft: () => showItem(CODING, state.queue.at(-1).id) }),
  });
}

async function reconcile() {
  state = await ask("/reveal", {});
  if (screen.name !== "consensus") tell("");
  const next = state.disagreements.find(RECONCILING.wants);
  const view = disagreementsView(state, (id) => act(() => showItem(RECONCILING, id)));
  show("disagreements", view, { enter: next ? () => showItem(RECONCILING, next.id) : resume, escape: resume });
}

async function undo() {
  if (!undoable.length) return tell("There is nothing to undo. ← goes back to earlier items.");
  const { pass, id, code } = undoable.at(-1);
  const { note, locked } = await ask(`/items/${id}/${pass.kind}`);
  if (!locked) ({ state } = await ask("/save", { item: id, kind: pass.kind, code, note }));
  undoable.pop();
  tell(locked ? "That code can no longer be undone." : "Undone.");
  await showItem(pass, id);
}

act(async () => {
  state = await ask("/state");
  show("welcome", welcomeView(state), { enter: resume });
});

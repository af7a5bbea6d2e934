
// What keys do. The page moves on only after the server has stored a code.

const SKIP = "SKIP";
// A codebook can have more codes than there are keys.
const keyOf = (code) => code.key ?? `code ${code.code.toLowerCase()}`;
let reruns;

function show(name, view, keys, more = {}) {
  const common = { z: undo, h: help, "?": help, q: askToClose, ...(!state.alone && { r: reconcile }) };
  draw({ name, view, keys: { ...common, ...keys }, ...more });
}

// A pass goes through one list: the coder's items, those skipped, or the disagreements.
const CODING = { kind: "code", items: () => state.queue, wants: (item) => !item.done, end: showDone };
const SKIPPED = { ...CODING, wants: (item) => item.code === SKIP && !item.locked };
const RECONCILING = { ...CODING, kind: "consensus", items: () => state.disagreements, end: reconcile };

// The codebook may have been edited, and the audit run again.
async function load() {
  state = await ask("/state");
  if (reruns < state.reruns) tell("The audit was run again, so your list has changed.");
  ({ reruns } = state);
}

async function showItem(pass, id, isBlurred = blurs) {
  await load();
  if (!state.queue.some((other) => other.id === id) && pass !== RECONCILING) return resume();
  const item = await ask(`/items/${id}/${pass.kind}`);
  const items = pass.items();
  const at = items.findIndex((other) => other.id === id);
  const codes = state.codebook[item.error];
  const isConsensus = pass === RECONCILING;
  const edit = editor(item, pass.kind, () => view.querySelector("#note"), (blurred = isBlurred) => showItem(pass, id, blurred));

  async function give(code) {
    if (isBlurred) return tell("Show the text first (Space), or skip it (S).");
    await edit.give(code);
    const { name } = codes.find((known) => known.code === code);
    tell(`Saved ${code}${name ? ` (${name})` : ""}. Z undoes it.`);
    await advance(pass, item);
  }

  async function skip() {
    const stands = await edit.give(SKIP);
    const hadCode = item.code && item.code !== SKIP;
    tell(stands !== SKIP ? `Skipped. The joint code ${stands} stays.`
      : `Skipped${hadCode ? `, which removes ${item.code}` : ""}. Z undoes it.`);
    await advance(pass, item);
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
    ? `${at < 0 ? "Agreed item" : `Disagreement ${at + 1} of ${items.length}`} · choose the code that you agree on`
    : `Item ${at + 1} of ${items.length}` + (state.alone ? "" : ` · ${item.round === 1 ? "code together" : "code on your own"}`);
  const view = itemView(item, {
    codes, place, isConsensus,
    give: (code) => press(keyOf(code)),
    saveNote: () => act(edit.saveNote, null),
  });
  setBlurred(isBlurred);
  show(isConsensus ? "consensus" : "item", view, {
    ...Object.fromEntries(codes.map((code) => [keyOf(code), () => give(code.code)])),
    " ": () => setBlurred(!isBlurred),
    s: isConsensus || item.locked ? step(1) : skip,
    n: () => view.querySelector("#note").focus(),
    v: () => {
      blurs = !blurs;
      return showItem(pass, id);
    },
    arrowleft: step(-1),
    arrowright: step(1),
    ...(isConsensus && { escape: reconcile }),
    ...(item.locked && { r: () => showItem(RECONCILING, id, isBlurred) }),
  }, { item, draft: edit.draft, judging: ["s", ...codes.map(keyOf)] });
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
  await load();
  const next = state.queue.find(CODING.wants);
  return next ? enter(next) : showDone();
}

function showDone() {
  const skipped = state.queue.filter(SKIPPED.wants);
  show("done", doneView(state, skipped.length > 0), {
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

act(async () => {
  await load();
  show("welcome", welcomeView(state), { enter: resume });
});

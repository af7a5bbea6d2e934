
// What keys do. The page moves on only after the server has stored a label.

const LABELLING = { kind: "label", texts: () => state.queue, end: showDone };
const SETTLING = { kind: "consensus", texts: () => state.disputes, end: settle };
let policy = "";
let policyScroll = 0;

function show(name, view, keys, more = {}) {
  const common = { z: undo, h: help, "?": help, q: askToClose, r: askToSettle };
  draw({ name, view, keys: { ...common, ...keys }, ...more });
}

async function showText(pass, id, isBlurred = blurs) {
  await load(); // another draw, run or rater may have changed the list
  const item = await ask(`/items/${id}/${pass.kind}`);
  const isConsensus = pass === SETTLING;
  const edit = editor(item, pass.kind, () => view.querySelector("#note"), (blurred = isBlurred) => showText(pass, id, blurred));

  async function give(label) {
    if (isBlurred) return tell("Show the text first (Space), or skip it (S).");
    await edit.give(label);
    tell(`Saved as ${label}. Z undoes it.`);
    await advance(pass, id);
  }

  async function skip() {
    const removes = item.label && !item.locked && !isConsensus;
    if (removes) await edit.give(null);
    tell(removes ? `Skipped, which removes the label ${item.label}. Z undoes it.` : "");
    await advance(pass, id);
  }

  // Ids rise along the list, which other raters' work may shorten at any time.
  const earlier = pass.texts().filter((text) => text.id < id);
  const later = pass.texts().filter((text) => text.id > id);
  const go = (next, otherwise) => () => {
    tell("");
    return next ? showText(pass, next.id) : otherwise?.();
  };
  const scroll = (by) => () => byId("text").scrollBy(0, by * 0.6 * byId("text").clientHeight);
  const count = `${earlier.length + 1} of ${earlier.length + later.length + 1}`;
  const place = isConsensus ? `Dispute ${count} · choose the label that is to count` : `Text ${count}`;
  const view = textView(item, { place, policy, isConsensus, saveNote: () => act(edit.saveNote, null) });
  blurCard(view, isBlurred);
  policyScroll = byId("policy")?.scrollTop ?? policyScroll;
  show(isConsensus ? "consensus" : "item", view, {
    ...Object.fromEntries(LABELS.map(({ label, key }) => [key, () => give(label)])),
    " ": () => blurCard(view, (isBlurred = !isBlurred)),
    s: skip,
    n: () => view.querySelector("#note").focus(),
    v: () => {
      blurs = !blurs;
      return showText(pass, id);
    },
    arrowleft: go(earlier.at(-1)),
    arrowright: go(later[0], pass.end),
    arrowup: scroll(-1),
    arrowdown: scroll(1),
    ...(isConsensus && { escape: settle, r: settle }),
    ...(item.settles && { r: () => showText(SETTLING, id, isBlurred) }),
  }, { item, draft: edit.draft, judging: ["s", ...LABELS.map(({ key }) => key)] });
  byId("policy")?.scrollTo(0, policyScroll);
  byId("more").hidden = byId("text").scrollHeight <= byId("text").clientHeight;
}

function advance(pass, after) {
  const next = pass.texts().find((text) => text.id > after && !text.done);
  return next ? showText(pass, next.id) : pass.end();
}

async function load() {
  ({ policy, ...state } = await ask("/state"));
}

// Past the last label, so that skipped texts wait until the end.
async function resume() {
  await load();
  const last = state.queue.findLast((text) => text.done);
  return advance(LABELLING, last && last !== state.queue.at(-1) ? last.id : 0);
}

function showDone() {
  show("done", doneView(state), {
    q: close,
    ...(state.queue.some((text) => !text.done) && { enter: () => advance(LABELLING, 0) }),
    ...(state.queue.length && { arrowleft: () => showText(LABELLING, state.queue.at(-1).id) }),
  });
}

// Opening disputes locks labels, so a stray key must not do it.
function askToSettle() {
  show("opening", openingView(), { enter: settle, r: () => {}, escape: wayBack() });
}

async function settle() {
  state = await ask("/reveal", {});
  if (screen.name !== "consensus") tell("");
  const view = disputesView(state, (id) => act(() => showText(SETTLING, id)));
  const isOpen = state.disputes.some((text) => !text.done);
  show("disputes", view, { enter: isOpen ? () => advance(SETTLING, 0) : resume, escape: resume, r: settle });
}

act(async () => {
  await load();
  show("welcome", welcomeView(state), { enter: resume });
});

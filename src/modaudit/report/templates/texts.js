// From a figure to its texts. Users' words enter the page through textContent alone.
(() => {
  const PAGE = 30;
  const MOST_SENTENCES = 5;
  const LIST = new Intl.ListFormat("en-GB");
  const WORDS = new Intl.Segmenter("en", { granularity: "word" });
  const KINDS = {
    fp: { title: "Wrongly removed", tag: "over", of: "benign", verb: "wrongly flagged" },
    fn: { title: "Hate missed", tag: "under", of: "hateful", verb: "missed" },
    disagreement: { title: "Passed by another", of: "answered", verb: "alone flagged" },
    benign: { title: "Benign" }, hateful: { title: "Hateful" }, unlabelled: { title: "Unlabelled" },
  };
  const SLICINGS = {
    group: "Groups", intersection: "Two groups at once",
    group_language: "Groups by language", variation: "Ways of speaking",
    language: "Languages", token: "Terms", "weak spot": "Weak spots",
  };
  const { moderators, lists, rows } = JSON.parse(document.getElementById("texts-data").textContent);
  const dialog = document.getElementById("texts");
  const part = (selector) => dialog.querySelector(selector);
  const field = Object.fromEntries([...dialog.querySelectorAll("[name]")].map((each) => [each.name, each]));
  const number = (value) => value.toLocaleString("en");
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  const current = () => lists[field.list.selectedIndex];
  const sliceTitle = ([, name, title]) => title ?? name;
  const chosenSlices = () => field.slice.value.split(",").map(Number);
  let found = [];

  for (const list of lists) {
    list.rows = [];
    list.cells = list.cells.map(([moderator, kind, slice, count, flips, n, rate]) =>
      ({ moderator, kind, slice, count, flips, n, rate }));
    list.places = new Map(list.slices.map(([by, name], at) => [JSON.stringify([by, name]), at]));
    field.list.add(new Option(list.dataset + (list.unit === "errors" ? "" : `: ${list.unit}`)));
  }
  for (const [list, id, kind, slices, answers, length, ...texts] of rows) {
    const { context } = typeof texts.at(-1) === "string" ? {} : texts.pop();
    const reasons = new Map(answers.filter((answer) => answer.length > 4 && typeof answer.at(-1) === "string").map((answer) => [answer[0], answer.pop()]));
    lists[list].rows.push({ id, kind, slices, answers, length, texts, context, reasons });
  }
  part("#texts-reasons").hidden = !lists.some((list) => list.rows.some((row) => row.reasons.size));
  field.list.parentElement.hidden = lists.length === 1;

  function add(parent, tag, className = "", textContent = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
  }

  function offer(select, every, values, title) {
    select.replaceChildren(new Option(every, ""), ...[...new Set(values)].map((value) => new Option(title(value), value)));
  }

  function fillFilters() {
    const { unit, cells, slices } = current();
    const isPairs = unit === "pairs";
    part("#texts-title").textContent = `The ${unit} behind the figure`;
    part("#texts-kind").textContent = isPairs ? "Label" : "Error";
    offer(field.moderator, "All", cells.map((cell) => cell.moderator), (at) => moderators[at]);
    offer(field.kind, isPairs ? "All" : "Both", Object.keys(KINDS).filter((kind) => cells.some((cell) => cell.kind === kind)), (kind) => KINDS[kind].title);
    field.slice.replaceChildren(new Option("All", 0));
    const headings = new Map();
    slices.slice(1).forEach((slice, at) => {
      const [by] = slice;
      if (!headings.has(by)) headings.set(by, add(field.slice, "optgroup"));
      headings.get(by).label = Object.hasOwn(SLICINGS, by) ? SLICINGS[by] : by;
      headings.get(by).append(new Option(sliceTitle(slice), at + 1));
    });
  }

  const isChosen = (name, value) => field[name].value === "" || field[name].value === String(value);

  function countSentence(list, cells, quoted) {
    const total = sum(cells.map((cell) => cell.count));
    const several = new Set(cells.map((cell) => cell.moderator)).size > 1;
    const names = (places) => places[0] ? ` for ${LIST.format(places.map((at) => `"${isolated(sliceTitle(list.slices[at]))}"`))}` : "";
    const places = chosenSlices();
    const units = [several && "moderator", places.length > 1 && "of these"].filter(Boolean);
    const each = names(places) + (units.length ? `, counted once for each ${units.join(" and each ")}` : "");
    if (list.unit === "pairs") {
      const label = field.kind.value && `${field.kind.value} `;
      return `${counted(total, `${label}pair`)}${each}. The decision flips in ${number(sum(cells.map((cell) => cell.flips)))}.`;
    }
    const sample = list.fromLabelSample ? " in the label sample" : "";
    if (!cells.length || cells.length > MOST_SENTENCES || cells.some((cell) => cell.n === null)) {
      const what = list.unit === "errors" ? counted(total, "error") : `${counted(total, "disagreement")} in weak spots`;
      return `${what}${sample}${each}.`;
    }
    return cells.flatMap(({ moderator, kind, slice, count, n, rate }) => [
      `${isolated(moderators[moderator])} ${KINDS[kind].verb} ${number(count)} of ${counted(n, `${KINDS[kind].of} text`)}${sample}${names([slice])}.`,
      rate && `The report's rate, ${rate}, is weighted.`,
      quoted && quoted !== n && `The figure that you chose compares like with like, so it rests on ${number(quoted)} of them.`,
    ]).filter(Boolean).join(" ");
  }

  function show(quoted) {
    const list = current();
    const places = chosenSlices();
    const times = (row) => places.filter((place) => row.slices.includes(place)).length;
    const cells = list.cells.filter((cell) => places.includes(cell.slice) && isChosen("moderator", cell.moderator) && isChosen("kind", cell.kind));
    const held = list.rows
      .filter((row) => isChosen("kind", row.kind) && times(row))
      .map((row) => ({ row, answers: row.answers.filter(([moderator]) => isChosen("moderator", moderator)) }))
      .filter(({ answers }) => answers.length);
    const words = folded(field.search.value).split(/\s+/).filter(Boolean);
    found = held.filter(({ row }) => words.every((word) => (row.words ??= folded([row.id, row.context, ...row.texts, ...row.reasons.values()].join("\n"))).includes(word)));
    const flips = ({ answers }) => answers.some(([, flip]) => flip);
    const margin = ({ answers }) => Math.max(...answers.map(([, , own]) => own));
    found.sort((first, second) => flips(second) - flips(first) || margin(second) - margin(first));

    const count = (entries) => sum(entries.map(({ row, answers }) => answers.length * times(row)));
    const total = sum(cells.map((cell) => cell.count));
    const isSample = count(held) < total;
    const table = `tables/${list.unit === "pairs" ? "pairs" : "scores"}.csv`;
    part("#texts-count").textContent = countSentence(list, cells, quoted);
    part("#texts-held").classList.toggle("sample", isSample);
    part("#texts-held").textContent = [
      isSample
        ? `This page holds a sample: ${number(count(held))} of these ${number(total)}. It favours small groups, so do not count from it. All are in ${table}.`
        : total > 0 && "This page holds all of them.",
      words.length && `The search finds ${counted(found.length, list.unit === "pairs" ? "pair" : "text")}${isSample ? " in the sample" : ""}.`,
      words.length && held.some(({ row }) => row.length) && "It reads only the part of a long text that the page holds.",
    ].filter(Boolean).join(" ");
    part("ol").replaceChildren();
    showMore();
  }

  function showMore() {
    const shown = part("ol").children.length;
    for (const entry of found.slice(shown, shown + PAGE)) addEntry(entry);
    const left = found.length - part("ol").children.length;
    part("#texts-more").hidden = !left;
    part("#texts-more").textContent = `Show more (${number(left)} left)`;
    return part("ol").children[shown];
  }

  function answerInWords([moderator, flip, , category, ...scores]) {
    const decision = { 1: "flagged only with the group's term", "-1": "flagged only with the other term" }[flip];
    const [name, threshold] = category ? current().rules[moderator][category] : ["score"];
    const said = [scores.length && `${isolated(name)} ${scores.join(" → ")}`, category && `threshold ${threshold}`, decision].filter(Boolean).join(", ");
    return isolated(moderators[moderator]) + (said && `: ${said}`);
  }

  function addEntry({ row, answers }) {
    const item = add(part("ol"), "li");
    const facts = add(item, "p", "facts small");
    add(facts, "span", `tag ${KINDS[row.kind].tag ?? ""}`, KINDS[row.kind].title);
    for (const answer of answers) add(facts, "b", "", answerInWords(answer));
    const slices = row.slices.slice(1).map((at) => current().slices[at]).filter(([by]) => !["intersection", "group_language", "weak spot"].includes(by));
    if (slices.length) add(facts, "span", "", slices.map(sliceTitle).map(isolated).join(", "));
    add(facts, "span", "", `id ${isolated(row.id)}`);
    if (row.length) add(facts, "span", "", `part of ${number(row.length)} characters`);

    // As the macro `blurred` makes it.
    const veil = add(item, "label", "veil");
    Object.assign(add(veil, "input"), { type: "checkbox", ariaLabel: "Show this text" });
    for (const copy of [add(veil, "span", "blurred"), add(veil, "span", "clear")]) {
      if (row.context) add(copy, "span", "context").append(directionMark(row.context), row.context);
      addTexts(copy, row.texts);
      for (const [moderator] of answers.filter(([own]) => row.reasons.has(own))) {
        const said = add(copy, "span", "said");
        add(said, "b", "", `Reason stated by ${moderators[moderator]}: `);
        add(said, "bdi", "", row.reasons.get(moderator));
      }
    }
    veil.querySelector(".blurred").ariaHidden = "true";
  }

  function addTexts(parent, texts) {
    const words = texts.map((text) => Array.from(WORDS.segment(text), ({ segment }) => segment));
    words.forEach((own, at) => {
      const line = add(parent, "span", "line");
      line.append(directionMark(texts[at]));
      const others = new Set(words[1 - at] ?? own);
      for (const word of own) others.has(word) ? line.append(word) : add(line, "mark", "", word);
      line.normalize();
    });
  }

  // The filters that a figure's `data-texts` stands for, if the page has them.
  function filtersOf([dataset, unit, name, kind, by, slices, quoted]) {
    const at = lists.findIndex((list) => list.dataset === dataset && list.unit === unit);
    const places = slices.map((slice) => lists[at]?.places.get(JSON.stringify([by, slice])));
    const moderator = name === null ? "" : moderators.indexOf(name);
    const isKnown = !places.includes(undefined) && lists[at].cells.some((cell) =>
      places.includes(cell.slice) && (name === null || cell.moderator === moderator) && (kind === null || cell.kind === kind));
    return isKnown ? { at, moderator, kind: kind ?? "", places, quoted } : null;
  }

  function open({ at, moderator, kind, places, quoted }) {
    field.list.selectedIndex = at;
    fillFilters();
    field.moderator.value = moderator;
    field.kind.value = kind;
    if (places.length > 1) field.slice.add(new Option(`The ${places.length} of the sentence`, places.join()), 1);
    field.slice.value = places.join();
    field.search.value = "";
    show(quoted);
    dialog.showModal();
    dialog.scrollTop = 0;
  }

  function link(element, filters) {
    const anchor = Object.assign(document.createElement("a"), { href: "#texts", className: "to-texts", ariaHasPopup: "dialog" });
    if (element.matches("p")) {
      // A sentence may hold links of its own, so it gets one at its end.
      anchor.classList.add("see");
      anchor.textContent = lists[filters.at].unit === "pairs" ? "See the pairs" : "See the texts";
      element.append(" ", anchor);
    } else {
      anchor.append(...element.childNodes);
      element.append(anchor);
    }
    element.classList.add("linked");
    element.addEventListener("click", (event) => {
      if (!event.target.closest("a") && !getSelection().isCollapsed) return; // someone is copying it
      event.preventDefault();
      event.stopPropagation();
      anchor.focus({ preventScroll: true }); // the dialog gives the focus back when it closes
      open(filters);
    });
  }

  for (const element of document.querySelectorAll("[data-texts]")) {
    const filters = filtersOf(JSON.parse(element.dataset.texts));
    if (filters) link(element, filters);
  }
  for (const element of document.querySelectorAll(".with-texts")) element.hidden = false;
  document.getElementById("all-texts")?.addEventListener("click", () => open({ at: 0, moderator: "", kind: "", places: [0] }));
  field.list.addEventListener("input", fillFilters);
  part(".filters").addEventListener("input", () => show());
  part("#texts-more").addEventListener("click", () => showMore().querySelector("input").focus());
  part("#texts-close").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => part("ol").replaceChildren());
})();

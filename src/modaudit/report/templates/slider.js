(() => {
  const sliders = JSON.parse(document.getElementById("slider-data").textContent);
  const box = document.getElementById("slider");
  const [choice, input, output, head, body, marks, note] =
    ["select", "input", "output", "thead", "tbody", "#slider-marks", "#slider-note"].map((part) => box.querySelector(part));
  const titles = { fpr: "Wrongly removed (FPR)", fnr: "Hate missed (FNR)", flag_rate: "Flagged" };
  const percent = (tenths) => (tenths / 10).toFixed(1);
  const current = () => sliders[choice.selectedIndex];

  function add(parent, tag, className = "", textContent = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
  }

  function addRate(row, metric, rate, at) {
    const cell = add(row, "td", `num ${metric}`, rate ? `${percent(rate.estimate[at])}%` : "no texts");
    const bar = add(row, "td", `bar ${metric}`);
    if (!rate) return;
    add(cell, "span", "interval", `${percent(rate.low[at])} to ${percent(rate.high[at])}`);
    cell.title = `${rate.n.toLocaleString("en")} texts`;
    add(bar, "div", rate.n < {{ few_texts }} ? "few" : "").style.setProperty("--share", `${percent(rate.estimate[at])}%`);
  }

  function show() {
    const { thresholds, metrics, slices } = current();
    const at = input.valueAsNumber;
    output.textContent = input.ariaValueText = String(thresholds[at]);
    for (const button of marks.children) button.ariaPressed = String(Number(button.value) === at);
    body.replaceChildren();
    for (const slice of slices) {
      const row = add(body, "tr");
      add(row, "th", "", slice.name).scope = "row";
      for (const metric of metrics) addRate(row, metric, slice[metric], at);
      const missing = metrics.reduce((sum, metric) => sum + (slice[metric]?.missing ?? 0), 0);
      add(row, "td", "num", missing.toLocaleString("en"));
    }
  }

  function choose() {
    const slider = current();
    head.replaceChildren();
    const row = add(head, "tr");
    add(row, "th", "", "Group");
    for (const metric of slider.metrics) {
      add(row, "th", "num", titles[metric]);
      add(row, "td", "bar");
    }
    add(row, "th", "num", "Missing");
    note.textContent = slider.note;
    note.hidden = !slider.note;
    marks.replaceChildren();
    for (const [title, at] of slider.marks) {
      const button = add(marks, "button", "", `${title}: ${slider.thresholds[at]}`);
      button.value = at;
      button.addEventListener("click", () => { input.value = at; show(); });
    }
    input.max = slider.thresholds.length - 1;
    input.value = slider.start;
    show();
  }

  choice.addEventListener("change", choose);
  input.addEventListener("input", show);
  // After Back, a browser may put the earlier choice into the list without an event.
  addEventListener("pageshow", choose);
  choose();
  box.hidden = false;
})();

"use strict";

const PAGE = 20;
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

byId("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const now = style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  style.colorScheme = now === "dark" ? "light" : "dark";
});

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isName = heading.classList.contains("name");
  const before = heading.getAttribute("aria-sort");
  const rises = before ? before === "descending" : isName || heading.cellIndex === 0;
  const value = (row) => row.cells[heading.cellIndex].dataset.value;
  const order = (a, b) => (isName ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
  const known = [...body.rows].filter((row) => value(row) !== undefined);
  known.sort((a, b) => (rises ? 1 : -1) * order(value(a), value(b)));
  body.prepend(...known);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}

async function unpack(number) {
  const binary = atob(byId(`data-${number}`).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < binary.length; n++) bytes[n] = binary.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function browse({ groups, symptoms, partSize }) {
  const form = byId("filters");
  const fields = form.elements;
  const pickers = [fields.first, fields.second, fields.third];
  const group = () => groups[fields.group.value];
  const chosen = () => [...new Set(pickers.map((x) => x.value).filter(Boolean))].map(Number);
  const answersIn = (conversation, model) =>
    conversation.turns.map((turn) => turn.answers[model]).filter(Boolean);
  const parts = new Map();
  const partOf = (number) => Math.floor(number / partSize);
  const stored = (number) => parts.get(partOf(number))[number % partSize];
  const plain = (number) => (number === null ? "" : stored(number)[0]);
  const textsOf = (answer) => [answer.text, answer.reasoning, answer.judgment];
  let matching = [];

  function missingParts() {
    const models = chosen();
    const numbers = group().conversations.flatMap((conversation) => [
      ...conversation.before.map(([, number]) => number),
      ...conversation.turns.flatMap((turn) => [turn.asked, turn.reference]),
      ...models.flatMap((model) => answersIn(conversation, model)).flatMap(textsOf),
    ]);
    const needed = new Set(numbers.filter((x) => x !== null).map(partOf));
    return [...needed].filter((part) => !parts.has(part));
  }

  function fill(select, options, value) {
    select.replaceChildren(...options.map(([key, label]) => new Option(label, key)));
    if (value !== undefined) select.value = value;
  }

  function text(number) {
    const made = element("div", "text");
    if (number === null) return made;
    if (byId("plain").checked) return element("div", "text plain", plain(number));
    // Rendered with all HTML, links and images off. The page's policy is a second guard.
    made.innerHTML = stored(number)[1];
    return made;
  }

  function folded(label, number, open = false) {
    if (number === null) return null;
    const made = element("details", "", element("summary", "", label), text(number));
    made.open = open;
    return made;
  }

  const tag = (tone, label) => element("b", `tag ${tone}`, label);
  const points = (score) => String(Number(score.toFixed(2)));

  function answerCard(answer, name) {
    const heading = element("h5", "", name);
    if (!answer) return element("div", "answer", heading, tag("", "Not asked"));
    const checked = ["passed", "failed", "not run"].includes(answer.check);
    const tags = [
      !answer.answered && tag("", "No answer"),
      answer.score !== null && tag("score", `${group().grade} ${points(answer.score)}`),
      checked && tag(answer.check === "not run" ? "" : answer.check, `Check ${answer.check}`),
      ...answer.symptoms.map((key) => tag("symptom", symptoms[key])),
    ];
    return element(
      "div",
      "answer",
      heading,
      element("div", "tags", ...tags),
      answer.why && element("p", "problem", `Check: ${answer.why}`),
      answer.failure && element("p", "problem", `Failed: ${answer.failure}`),
      folded("Reasoning", answer.reasoning),
      text(answer.text),
      folded("The judge's explanation", answer.judgment, true),
    );
  }

  function turnBlock(turn, index) {
    const asked = [element("h4", "", `Turn ${index + 1}`), text(turn.asked)];
    const cards = chosen().map((n) => answerCard(turn.answers[n], group().models[n]));
    return element(
      "div",
      "turn",
      element("div", "asked", ...asked, folded("Reference", turn.reference)),
      element("div", "answers", ...cards),
    );
  }

  // What every model was sent before the first turn.
  function givenBlock({ before }) {
    const said = before.map(([role, number]) => folded(role, number));
    return said.length ? [element("div", "turn given", element("div", "asked", ...said))] : [];
  }

  function digest(conversation, model) {
    const answers = answersIn(conversation, model);
    const scores = answers.map((x) => x.score).filter((x) => x !== null);
    const checks = answers.filter((x) => x.check === "passed" || x.check === "failed");
    const passed = checks.filter((x) => x.check === "passed").length;
    const unit = group().grade === "Reward" ? "reward " : "";
    const figures = [
      scores.length && unit + points(scores.reduce((a, b) => a + b) / scores.length),
      checks.length && `${passed}/${checks.length} checks`,
    ].filter(Boolean);
    const tone = !checks.length ? "score" : passed === checks.length ? "passed" : "failed";
    const made = tag(figures.length ? tone : "", figures.join(" · ") || "-");
    made.title = group().models[model];
    return made;
  }

  function row(conversation) {
    const label = element("small", "", `${conversation.id} · ${conversation.category}`);
    const opening = plain(conversation.turns[0].asked).slice(0, 200);
    const summary = element(
      "summary",
      "",
      element("span", "opening", label, opening),
      element("span", "tags", ...chosen().map((model) => digest(conversation, model))),
    );
    const made = element("details", "card conversation", summary);
    made.draw = () =>
      made.replaceChildren(summary, ...givenBlock(conversation), ...conversation.turns.map(turnBlock));
    made.addEventListener("toggle", () => made.open && made.children.length === 1 && made.draw());
    return made;
  }

  // What the worse of the others loses against the first model. Alone, the lowest is first.
  function loss(conversation) {
    const [first, ...others] = chosen();
    const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
    if (!others.length) {
      const merits = answersIn(conversation, first).flatMap((x) => x.merits);
      return -sum(merits) / (merits.filter((x) => x !== null).length || 1);
    }
    const against = (model) =>
      conversation.turns.flatMap(({ answers }) =>
        (answers[first]?.merits ?? []).map((before, n) => {
          const after = answers[model]?.merits[n] ?? null;
          return before === null || after === null ? 0 : before - after;
        }),
      );
    return Math.max(...others.map((model) => sum(against(model))));
  }

  function matches(conversation) {
    const { category, symptom, search } = fields;
    const answers = chosen().flatMap((model) => answersIn(conversation, model));
    const shows = (x) =>
      symptom.value === "check" ? x.check === "failed" : x.symptoms.includes(symptom.value);
    if (category.value && conversation.category !== category.value) return false;
    if (symptom.value && !answers.some(shows)) return false;
    const wanted = search.value.trim().toLowerCase();
    if (!wanted) return true;
    const said = [
      conversation.id,
      ...conversation.before.map(([, number]) => plain(number)),
      ...conversation.turns.map((turn) => plain(turn.asked)),
      ...answers.flatMap((x) => [...textsOf(x).map(plain), x.why]),
    ];
    return said.some((x) => x?.toLowerCase().includes(wanted));
  }

  function showMore() {
    const list = byId("list");
    list.append(...matching.slice(list.children.length, list.children.length + PAGE).map(row));
    byId("more").hidden = list.children.length >= matching.length;
  }

  async function update() {
    // The choice can change while a part is unpacked, so it is read again after each.
    for (let missing; (missing = missingParts()).length; ) {
      byId("list").replaceChildren();
      byId("more").hidden = true;
      parts.set(missing[0], await unpack(missing[0] + 1));
    }
    const all = group().conversations;
    matching = all.filter(matches);
    let order = "";
    if (fields.order.value === "loss") {
      const lost = new Map(matching.map((x) => [x, loss(x)]));
      matching.sort((a, b) => lost.get(b) - lost.get(a));
      const first = group().models[chosen()[0]];
      order = chosen().length > 1 ? `, by the loss against ${first}` : ", the lowest first";
    }
    byId("count").textContent = `${matching.length} of ${all.length} conversations${order}`;
    byId("list").replaceChildren();
    showMore();
  }

  function chooseGroup() {
    const { models, conversations, hasBase } = group();
    const named = models.map((name, n) => [n, name]);
    fill(fields.first, named);
    fill(fields.second, [["", "None"], ...named], models.length > 1 ? 1 : "");
    fill(fields.third, [["", "None"], ...named], "");
    pickers.forEach((picker, n) => (picker.parentNode.hidden = n >= models.length));
    const categories = [...new Set(conversations.map((x) => x.category))];
    fill(fields.category, [["", "All"], ...categories.map((x) => [x, x])]);
    fields.order.value = hasBase && models.length > 1 ? "loss" : "suite";
  }

  fill(fields.group, groups.map((x, n) => [n, x.title]));
  fill(fields.symptom, [["", "Any or none"], ["check", "Failed check"], ...Object.entries(symptoms)]);
  fields.group.parentNode.hidden = groups.length < 2;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", (event) => {
    if (event.target === fields.group) chooseGroup();
    update();
  });
  byId("more").addEventListener("click", showMore);
  byId("plain").addEventListener("change", () => {
    for (const shown of byId("list").children) if (shown.children.length > 1) shown.draw();
  });
  chooseGroup();
  update();
  form.hidden = false;
}

if (byId("data-0")) unpack(0).then(browse);

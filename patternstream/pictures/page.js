// Users' text enters the page only through `append` and `Option`, which never read it as markup.
"use strict";

const POLL_MS = 2000;
const TIMEOUT_MS = 15000;
const byId = (id) => document.getElementById(id);
const saved = JSON.parse(byId("saved").textContent);
const opened = new Set(); // the titles of the tables that the reader has opened
let drawn = null; // which view is on the page
let turn = 0;
let linkedGroup = new URLSearchParams(location.search).get("group"); // until the reader chooses one

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Offers [value, text] pairs, keeps the reader's choice if it is still there, and returns the choice. */
function offer(id, choices, usual) {
  const select = byId(id);
  const offered = JSON.stringify(choices);
  const wanted = select.options.length ? select.value : (new URLSearchParams(location.search).get(id) ?? usual);
  if (select.dataset.offered !== offered && document.activeElement !== select) {
    select.dataset.offered = offered;
    select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
    select.value = [wanted, usual, choices[0]?.[0]].find((each) => choices.some(([value]) => value === each));
  }
  select.parentElement.hidden = choices.length < 2;
  return choices.length ? select.value : null;
}

async function ask(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok && response.status !== 404) throw new Error(response.statusText);
  return response.ok ? response.json() : null;
}

/** A file has its figures ready drawn, so a search there narrows its tables. */
function savedView(stream, group, item) {
  const found = saved.groups.find((each) => each.stream === stream && each.group === group);
  const id = offer("window", found.windows.map((each) => [each.id, each.name]), found.opened);
  const view = found.views.find((each) => each.id === id);
  if (!item) return view;
  const cards = view.cards
    .map((card) => {
      const rows = card.rows.filter((row) => row[0].toLowerCase().includes(item.toLowerCase()));
      return { ...card, rows, total: rows.length, may_be_cut: false, figures: [] };
    })
    .filter((card) => card.rows.length);
  return { ...view, cards, notes: cards.length ? [] : [`No row in this file names ${item}.`] };
}

async function liveView(stream, group, item) {
  const query = new URLSearchParams({ item, window: byId("window").value, known: drawn ?? "" });
  if (group !== null) query.set("group", group);
  const found = await ask(`api/streams/${encodeURIComponent(stream)}/view?${query}`);
  if (found) offer("window", [["", "Newest"], ...found.windows.map((each) => [each.id, each.name])], "");
  return found && (found.view ?? { key: drawn });
}

function table(card) {
  const row = (cells, tag) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = element("table", "", row(card.columns, "th"), ...card.rows.map((cells) => row(cells, "td")));
  const count = card.total.toLocaleString("en");
  let title = card.may_be_cut ? `the first ${count} rows` : `${count} ${card.total === 1 ? "row" : "rows"}`;
  if (card.total > card.rows.length) title = `the first ${card.rows.length} of ${count} rows`;
  const details = element("details", "", element("summary", "", `Table: ${title}`), element("div", "scroll", rows));
  details.open = !card.figures.length || opened.has(card.title);
  details.firstChild.onclick = () => opened[details.open ? "delete" : "add"](card.title);
  return details;
}

function draw(view) {
  const plots = [];
  const sections = view.cards.map((card) => {
    const figures = card.figures.map((figure) => {
      const plot = element("div", "plot");
      plot.style.height = `${figure.layout.height}px`;
      plots.push([plot, figure]);
      const caption = element("figcaption", "", element("h3", "", figure.finding), element("p", "basis", figure.basis));
      return element("figure", "", caption, plot);
    });
    const claim = element("p", "basis", figures.length ? "" : card.claim); // or the captions say it
    const rest = card.rows.length ? table(card) : element("p", "", card.empty);
    return element("section", "", element("h2", "", card.title), claim, element("div", "figures", ...figures), rest);
  });
  const old = [...document.querySelectorAll(".plot")];
  const notes = view.notes.map((note) => element("p", "note", note));
  byId("report").replaceChildren(element("h1", "", view.title), element("p", "basis", view.window), ...notes, ...sections);
  document.title = `${view.title} · patternstream`;
  for (const plot of old) Plotly.purge(plot);
  for (const [plot, figure] of plots) {
    const { data, layout } = structuredClone(figure);
    Plotly.newPlot(plot, data, layout, { responsive: true, displayModeBar: false });
  }
}

function tell(status) {
  byId("status").textContent = status ?? "";
  byId("status").hidden = !status;
}

async function refresh() {
  const mine = ++turn;
  try {
    const streams = saved?.streams ?? (await ask("api/streams"));
    const withReports = streams.find((each) => each.last_report) ?? streams[0];
    const name = offer("stream", streams.map((each) => [each.name, each.name]), withReports?.name);
    const stream = streams.find((each) => each.name === name);
    const groups = stream?.groups ?? [];
    const group = offer("group", groups.map((each) => [each, each || "(no value)"]), groups.find(Boolean));
    if (groups.includes(linkedGroup) && group !== linkedGroup && document.activeElement !== byId("group")) {
      byId("group").value = linkedGroup; // its first report came after the page had opened
      return refresh();
    }
    const item = byId("item").value.trim();
    const view = stream && (saved ? savedView(name, group, item) : await liveView(name, group, item));
    if (mine !== turn) return;
    const isAbsent = linkedGroup !== null && groups.length && !groups.includes(linkedGroup);
    const absence = isAbsent ? `There is no report of the group "${linkedGroup}", so this is another.` : null;
    tell(stream?.stale ? `Stale: ${stream.reason}` : absence);
    if (!view) draw({ title: name ?? "No report", window: "There is no report yet.", notes: [], cards: [] });
    else if (saved || view.key !== drawn) draw(view);
    drawn = view?.key ?? null;
  } catch (error) {
    if (saved) throw error;
    tell("Stale: patternstream serve does not answer.");
  }
}

async function poll() {
  if (!document.hidden || drawn === null) await refresh();
  setTimeout(poll, POLL_MS);
}

for (const id of ["stream", "group"]) {
  byId(id).onchange = () => {
    linkedGroup = null;
    byId("window").replaceChildren();
    byId("window").dataset.offered = "";
    refresh();
  };
}
byId("window").onchange = byId("item").oninput = refresh;
if (saved) refresh();
else poll();

"use strict";
// Filters, search and keys. The script only shows, hides, orders and opens what the page holds.
// The view lives in the address: #status=divergent&recipe=curl&person=1&notes=1&q=text&open=ID,ID

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const isPressed = (button) => button?.getAttribute("aria-pressed") === "true";
const press = (button, on) => button?.setAttribute("aria-pressed", on);
const number = (count) => count.toLocaleString("en");

const root = document.documentElement;
const entries = all(".entry");
const statuses = all(".statuses button");
const recipes = all(".recipes button");
const switches = all(".toolbar [aria-pressed]");
const search = byId("search");
const texts = new Map();
const openAtFirst = entries.filter((entry) => entry.open);
let opened = new Set(openAtFirst); // in the order of their opening
let leading = [];
let isTyping = false;
let current = null; // the row that was last clicked or focused

const visible = () => all(".entry:not([hidden])");
const words = () => (search?.value ?? "").toLowerCase().split(/[\s,]+/).filter(Boolean);
const isSame = (some, others) =>
  some.length === others.length && some.every((each, at) => each === others[at]);

function textOf(entry) {
  if (!texts.has(entry)) {
    const parts = entry.querySelectorAll("summary, .body > :not(.claimed), .claimed blockquote");
    texts.set(entry, [...parts].map((part) => part.textContent).join(" ").toLowerCase());
  }
  return texts.get(entry);
}

// Filtering

function filter() {
  const groups = statuses.filter(isPressed).map((button) => button.dataset.group);
  const recipe = recipes.find(isPressed)?.dataset.recipe;
  const wanted = switches.filter(isPressed).map((button) => button.id);
  const sought = words();
  for (const entry of entries) {
    const matches =
      (!groups.length || groups.includes(entry.dataset.group)) &&
      (recipe === undefined || recipe === entry.dataset.recipe) &&
      wanted.every((name) => name in entry.dataset) &&
      sought.every((word) => textOf(entry).includes(word));
    if (entry.hidden === matches) entry.hidden = !matches;
  }
  lead(sought.filter((word) => /^(cve-)?\d{4}-\d+$/.test(word)));
  if (search) describe();
}

// A CVE's own rows come before those that only mention it, or whose id is longer.
function lead(ids) {
  const isFor = (entry, id) =>
    (entry.dataset.cves ?? "").toLowerCase().split(" ").some((cve) => cve.endsWith(id));
  const first = entries.filter((entry) => ids.some((id) => isFor(entry, id)));
  if (isSame(first, leading)) return;
  const list = entries[0].parentElement;
  for (const entry of leading.toReversed()) {
    list.insertBefore(entry, entries[entries.indexOf(entry) + 1] ?? null);
  }
  list.prepend(...first);
  leading = first;
}

function describe() {
  const labels = [
    ...statuses.filter(isPressed).map((button) => button.querySelector("span").textContent),
    ...recipes.filter(isPressed).map((button) => `recipe ${button.dataset.recipe}`),
    ...switches.filter(isPressed).map((button) => button.textContent),
    ...(words().length ? [`search \u201c${search.value.trim()}\u201d`] : []),
  ];
  const shown = visible();
  const tally = `${number(shown.length)} of ${number(entries.length)}`;
  byId("shown").value = tally;
  byId("printed").textContent = `Filter: ${labels.join("; ") || "none"}. Showing ${tally}.`;
  byId("nothing").hidden = shown.length > 0;
  byId("clear").disabled = !labels.length;
  const areOpen = shown.length && shown.every((entry) => entry.open);
  byId("unfold").textContent = areOpen ? "Close all" : "Open all";
}

// The address

function address() {
  const isAll = entries.length > 20 && opened.size === entries.length;
  const fields = {
    status: statuses.filter(isPressed).map((button) => button.dataset.group).join(),
    recipe: recipes.find(isPressed)?.dataset.recipe,
    ...Object.fromEntries(switches.filter(isPressed).map((button) => [button.id, "1"])),
    q: search?.value,
    open: isSame([...opened], openAtFirst)
      ? ""
      : isAll ? "all" : [...opened].map((entry) => entry.id).join() || "none",
  };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  return `#${query.toString().replaceAll("%2C", ",")}`;
}

// Each step is one for Back; a search is one step, however many keys it takes.
function changed({ typing = false } = {}) {
  filter();
  if (address() !== (location.hash || "#")) {
    history[typing && isTyping ? "replaceState" : "pushState"](null, "", address());
  }
  isTyping = typing;
}

function restore() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const list = (name) => (fields.get(name) ?? "").split(",");
  for (const button of statuses) press(button, list("status").includes(button.dataset.group));
  for (const button of recipes) press(button, fields.get("recipe") === button.dataset.recipe);
  for (const button of switches) press(button, fields.has(button.id));
  if (search) search.value = fields.get("q") ?? "";
  const named = [...list("open"), ...fields.keys()].map(byId).filter((e) => entries.includes(e));
  const unnamed = fields.get("open") === "all" ? entries : fields.has("open") ? [] : openAtFirst;
  opened = new Set(named.length ? named : unnamed);
  for (const entry of entries) entry.open = opened.has(entry);
  isTyping = false;
  filter();
  const last = named.findLast((entry) => !entry.hidden);
  if (last) goTo(last);
}

// Actions

function clear() {
  for (const button of [...statuses, ...recipes, ...switches]) press(button, false);
  if (search) search.value = "";
  changed();
}

function toggle(button) {
  press(button, !isPressed(button));
  changed();
}

function setOpen(some, open) {
  for (const entry of some) {
    entry.open = open;
    opened[open ? "add" : "delete"](entry);
  }
  changed();
}

function unfold() {
  const open = !visible().every((entry) => entry.open);
  setOpen(open ? visible() : entries, open);
}

function goTo(entry) {
  current = entry;
  entry.querySelector("summary").focus({ preventScroll: true });
  entry.scrollIntoView({ block: entry.open ? "start" : "nearest" });
}

// One is at the current row while any of it is on the screen, and else at the screen's top.
function move(step) {
  const shown = visible();
  const top = Math.max(document.querySelector(".toolbar")?.getBoundingClientRect().bottom ?? 0, 0);
  const box = (entry) => entry.getBoundingClientRect();
  if (current && box(current).bottom > top && box(current).top < innerHeight) {
    const next = shown[shown.indexOf(current) + step];
    return next && goTo(next);
  }
  const at = shown.findIndex((entry) => box(entry).bottom > top);
  if (at < 0) return shown.length && goTo(shown.at(-1));
  const isInside = box(shown[at]).top < top - 1;
  goTo(shown[at + (step > 0 ? isInside : isInside - 1)] ?? shown[at]);
}

async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// Enter and Space on a row are clicks too, whose `detail` is 0.
function onClick(event) {
  const entry = event.target.closest(".entry > summary")?.parentElement;
  if (entry) {
    event.preventDefault();
    setOpen([entry], !entry.open);
    if (!event.detail) goTo(entry);
  } else if (event.target.matches(".offer button")) {
    copy(event.target);
  }
}

// The browser opens a row by itself when its own search finds text there.
function onToggle({ target }) {
  if (target.matches(".entry") && target.open !== opened.has(target)) {
    setOpen([target], target.open);
  }
}

// A layer has hundreds of recipes, so their list is one tab stop, with arrow keys inside it.
function rove(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  recipes[recipes.indexOf(event.target) + step]?.focus();
}

function setTabStop(stop) {
  for (const button of recipes) button.tabIndex = button === stop ? 0 : -1;
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const action =
    event.target === search
      ? { Escape: clear, Enter: () => visible().length && goTo(visible()[0]) }[event.key]
      : { Escape: clear, "/": () => search?.focus(), j: () => move(1), k: () => move(-1) }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function setTheme(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  press(byId("theme"), dark);
}

for (const button of [...statuses, ...switches]) {
  button.addEventListener("click", () => toggle(button));
}
for (const button of recipes) {
  button.addEventListener("click", () => {
    for (const other of recipes) if (other !== button) press(other, false);
    toggle(button);
  });
  button.addEventListener("keydown", rove);
  button.addEventListener("focus", () => setTabStop(button));
}
search?.addEventListener("input", () => changed({ typing: true }));
byId("clear")?.addEventListener("click", clear);
byId("unfold")?.addEventListener("click", unfold);
byId("theme").addEventListener("click", () => setTheme(!isPressed(byId("theme"))));
for (const type of ["pointerdown", "focusin"]) {
  document.addEventListener(type, (event) => (current = event.target.closest(".entry")));
}
document.addEventListener("click", onClick);
document.addEventListener("toggle", onToggle, true);
document.addEventListener("keydown", onKey);
addEventListener("popstate", restore);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
setTabStop(recipes[0]);
root.classList.add("live");
history.scrollRestoration = "manual";
restore();

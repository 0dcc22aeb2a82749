"use strict";
// Filters, search and keys. The script only shows, hides and opens what the page already holds.

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const isPressed = (button) => button?.getAttribute("aria-pressed") === "true";
const press = (button, on) => button?.setAttribute("aria-pressed", on);

const root = document.documentElement;
const entries = all(".entry");
const statuses = all(".statuses button");
const recipes = all(".recipes button");
const search = byId("search");
const texts = new Map();

function textOf(entry) {
  if (!texts.has(entry)) texts.set(entry, entry.textContent.toLowerCase());
  return texts.get(entry);
}

const visible = () => entries.filter((entry) => !entry.hidden);

function filter() {
  const groups = statuses.filter(isPressed).map((button) => button.dataset.group);
  const recipe = recipes.find(isPressed)?.dataset.recipe;
  const notesOnly = isPressed(byId("notes"));
  const words = (search?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  for (const entry of entries) {
    const matches =
      (!groups.length || groups.includes(entry.dataset.group)) &&
      (recipe === undefined || recipe === entry.dataset.recipe) &&
      (!notesOnly || "notes" in entry.dataset) &&
      words.every((word) => textOf(entry).includes(word));
    if (entry.hidden === matches) entry.hidden = !matches;
  }
  if (!search) return;
  const shown = visible().length;
  byId("shown").value = `${shown.toLocaleString("en")} of ${entries.length.toLocaleString("en")}`;
  byId("nothing").hidden = shown > 0;
  byId("clear").disabled = !groups.length && recipe === undefined && !notesOnly && !words.length;
}

function clear() {
  for (const button of [...statuses, ...recipes, byId("notes")]) press(button, false);
  if (search) search.value = "";
  filter();
}

function toggle(button) {
  press(button, !isPressed(button));
  filter();
}

function unfold() {
  const open = byId("unfold").textContent === "Open all";
  for (const entry of open ? visible() : entries) entry.open = open;
  byId("unfold").textContent = open ? "Close all" : "Open all";
}

function move(step) {
  const shown = visible();
  const at = shown.indexOf(document.activeElement.closest(".entry"));
  const next = shown[at < 0 ? 0 : at + step];
  next?.querySelector("summary").focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.open ? "start" : "nearest" });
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
      ? { Escape: clear, Enter: () => move(0) }[event.key]
      : { Escape: clear, "/": () => search?.focus(), j: () => move(1), k: () => move(-1) }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function setTheme(dark) {
  root.dataset.theme = dark ? "dark" : "light";
  press(byId("theme"), dark);
}

for (const button of [...statuses, byId("notes")]) {
  button?.addEventListener("click", () => toggle(button));
}
for (const button of recipes) {
  button.addEventListener("click", () => {
    for (const other of recipes) if (other !== button) press(other, false);
    toggle(button);
  });
  button.addEventListener("keydown", rove);
  button.addEventListener("focus", () => setTabStop(button));
}
search?.addEventListener("input", filter);
byId("clear")?.addEventListener("click", clear);
byId("unfold")?.addEventListener("click", unfold);
byId("theme").addEventListener("click", () => setTheme(!isPressed(byId("theme"))));
document.addEventListener("keydown", onKey);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
setTabStop(recipes[0]);
root.classList.add("live");
filter();

// The filter and the paging. Without this script the page still shows everything.
"use strict";
document.documentElement.classList.add("scripted");

const CHOICES = ["outcome", "rule", "group"];
const number = (count) => count.toLocaleString("en");

// One list: the findings, the mended or the excepted.
class Listing {
  constructor(section, pageSize) {
    this.section = section;
    this.pageSize = pageSize;
    this.groups = [...section.querySelectorAll(".group")].map((element) => ({
      element,
      items: [...element.querySelectorAll(".item")].map((item) => ({ element: item, ...item.dataset })),
    }));
    this.total = this.groups.reduce((sum, group) => sum + group.items.length, 0);
    this.more = section.querySelector(".more");
    this.more.addEventListener("click", () => this.showMore());
  }

  filter(matches) {
    this.matches = matches;
    this.limit = this.pageSize;
    this.draw();
  }

  showMore() {
    const next = this.matching[this.limit].element;
    this.limit += this.pageSize;
    this.draw();
    next.tabIndex = -1;
    next.focus();
  }

  // What does not match is hidden. What is past the limit is hidden on screen only, so that it prints.
  draw() {
    this.matching = [];
    for (const group of this.groups) {
      const before = this.matching.length;
      for (const item of group.items) {
        const matches = this.matches(item);
        item.element.toggleAttribute("hidden", !matches);
        if (matches) item.element.classList.toggle("later", this.matching.push(item) > this.limit);
      }
      group.element.toggleAttribute("hidden", this.matching.length === before);
      group.element.classList.toggle("later", before >= this.limit);
    }
    const count = this.matching.length;
    const left = count - this.limit;
    this.section.querySelector(".status").textContent =
      count === this.total ? number(count) : `${number(count)} of ${number(this.total)} match`;
    this.section.querySelector(".empty").hidden = count > 0;
    this.more.hidden = left <= 0;
    this.more.textContent = `Show ${number(Math.min(left, this.pageSize))} more (${number(left)} left)`;
  }
}

function matcher(wanted) {
  const words = wanted.text.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = CHOICES.filter((field) => wanted[field]);
  // A baseline keeps no outcome or label, so a mended finding may have none to go by.
  return (item) =>
    chosen.every((field) => !(field in item) || item[field] === wanted[field]) &&
    words.every((word) => (item.text ??= `${item.element.textContent} ${item.group ?? ""}`.toLowerCase()).includes(word));
}

function setUpFilter(form) {
  const listings = [...document.querySelectorAll(".listing")].map((each) => new Listing(each, +form.dataset.page));
  const bars = document.querySelectorAll(".bars button");
  const fields = ["text", ...CHOICES];

  function apply() {
    const wanted = Object.fromEntries(fields.map((field) => [field, form.elements[field].value]));
    const matches = matcher(wanted);
    for (const listing of listings) listing.filter(matches);
    for (const bar of bars) bar.setAttribute("aria-pressed", wanted[bar.dataset.field] === bar.value);
    const active = Object.entries(wanted).filter(([, value]) => value);
    const note = document.getElementById("filtered");
    note.hidden = !active.length;
    note.textContent = `The lists below are filtered by: ${active.map(([, value]) => value).join(", ")}`;
    return active;
  }

  // The address holds the filter, so that a link can show a team its own findings.
  function applyAndRemember() {
    const query = String(new URLSearchParams(apply()));
    try {
      history.replaceState(null, "", query ? `#${query}` : location.href.split("#")[0]);
    } catch {
      // Some viewers of build artifacts forbid it.
    }
  }

  function restore() {
    const stored = new URLSearchParams(location.hash.slice(1));
    if (!fields.some((field) => stored.has(field))) return;
    for (const field of fields) {
      const [control, value] = [form.elements[field], stored.get(field) ?? ""];
      control.value = value;
      // A team with no findings is not among the choices, and its link must not show everyone else's.
      if (control.options && control.value !== value) control.add(new Option(value, value, false, true));
    }
  }

  form.addEventListener("input", applyAndRemember);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    for (const field of fields) form.elements[field].value = "";
    applyAndRemember();
  });
  for (const bar of bars) {
    bar.addEventListener("click", () => {
      const choice = form.elements[bar.dataset.field];
      choice.value = choice.value === bar.value ? "" : bar.value;
      applyAndRemember();
    });
  }
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
  addEventListener("hashchange", () => {
    restore();
    apply();
  });
  restore();
  apply();
}

// Paper cannot be clicked, so the whole of each chart prints.
function setUpPrinting() {
  let closed = [];
  addEventListener("beforeprint", () => {
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const each of closed) each.open = true;
  });
  addEventListener("afterprint", () => {
    for (const each of closed) each.open = false;
  });
}

addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("filter");
  if (form) setUpFilter(form);
  setUpPrinting();
});

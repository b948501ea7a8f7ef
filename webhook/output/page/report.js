// The filter and the paging. Without this script the page still shows everything.
"use strict";
document.documentElement.classList.add("scripted");

const CHOICES = ["outcome", "rule", "group", "finding"];
const FIELDS = ["text", ...CHOICES];
const byId = (id) => document.getElementById(id);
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
    this.items = this.groups.flatMap((group) => group.items);
    this.more = section.querySelector(".more");
    this.more.addEventListener("click", () => this.showMore());
  }

  filter(matches, wanted) {
    this.matches = matches;
    this.limit = this.pageSize;
    this.total = wanted.group ? this.items.filter((item) => item.group === wanted.group).length : this.items.length;
    this.draw();
    // What is only other groups' takes no room, nor does what is beside a linked finding.
    const isOthers = !this.total && this.section.id !== "findings";
    this.section.hidden = wanted.finding ? !this.matching.length : isOthers;
  }

  showMore() {
    const next = this.matching[this.limit].element;
    this.limit += this.pageSize;
    this.draw();
    next.tabIndex = -1; // A mended one has none.
    next.focus();
  }

  // Shows as many pages as it takes.
  reveal(finding) {
    const index = this.matching.findIndex((item) => item.finding === finding);
    if (index < 0) return;
    this.limit = (Math.floor(index / this.pageSize) + 1) * this.pageSize;
    this.draw();
    this.matching[index].element.focus();
    this.matching[index].element.scrollIntoView({ block: "center" });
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

// A word matches anywhere, and one in quotes only as a whole name. A minus before either leaves it out.
function searchTerms(text) {
  return [...text.toLowerCase().matchAll(/(-?)(?:"([^"]*)"?|(\S+))/g)]
    .filter(([, , quoted]) => quoted !== "")
    .map(([, minus, quoted, word]) => {
      const literal = (quoted ?? word).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      const pattern = new RegExp(quoted ? `(?<![\\w-]|\\w\\.)${literal}(?![\\w-]|\\.\\w)` : literal);
      return (content) => pattern.test(content) !== Boolean(minus);
    });
}

function matcher(wanted) {
  const terms = searchTerms(wanted.text);
  const chosen = CHOICES.filter((field) => wanted[field]);
  return (item) =>
    chosen.every((field) => item[field] === wanted[field]) &&
    terms.every((term) => term((item.text ??= `${item.element.textContent} ${item.group}`.toLowerCase())));
}

// The headline, the totals and the rule chart: everyone's, or the chosen group's own.
class Overview {
  constructor() {
    const templates = [...document.querySelectorAll("template[data-group]")];
    this.templates = new Map(templates.map((each) => [each.dataset.group, each]));
    this.everyones = new Map(["headline", "totals", "rule-chart"].map((id) => [id, [...byId(id).childNodes]]));
    this.title = document.title;
    this.group = "";
  }

  show(group) {
    if (group === this.group) return;
    this.group = group;
    const own = (this.templates.get(group) ?? byId("no-group")).content.cloneNode(true);
    for (const [id, everyones] of this.everyones) {
      byId(id).replaceChildren(...(group ? own.querySelector(`[data-for=${id}]`).childNodes : everyones));
    }
    const name = byId("whose").querySelector("b");
    name.textContent = name.title = group;
    byId("whose").hidden = byId("whole-run").hidden = !group;
    byId("group-chart").hidden = Boolean(group);
    byId("unknown-group").hidden = !group || this.templates.has(group);
    document.title = group ? `${group}: ${byId("headline").textContent}` : this.title;
  }
}

// The address is the filter's only store, so that a link, Back and the form always agree.
class Filter {
  constructor(form) {
    this.form = form;
    this.listings = [...document.querySelectorAll(".listing")].map((each) => new Listing(each, +form.dataset.page));
    this.overview = new Overview();
  }

  get wanted() {
    return Object.fromEntries(FIELDS.map((field) => [field, this.form.elements[field].value]));
  }

  restore() {
    const stored = new URLSearchParams(location.hash.slice(1));
    const linked = this.wanted.finding;
    this.show(Object.fromEntries(FIELDS.map((field) => [field, stored.get(field) ?? ""])));
    // Back from a finding's link: the browser cannot keep the reader's place in a list that was hidden.
    if (linked && !this.wanted.finding) for (const listing of this.listings) listing.reveal(linked);
  }

  // Back undoes a choice, but not each letter typed.
  change(changes, isTyping = false) {
    const wanted = { ...this.wanted, finding: "", ...changes };
    const query = String(new URLSearchParams(Object.entries(wanted).filter(([, value]) => value)));
    const isNewStep = query !== location.hash.slice(1) && !(isTyping && this.wasTyping);
    try {
      history[isNewStep ? "pushState" : "replaceState"](null, "", query ? `#${query}` : location.href.split("#")[0]);
    } catch {
      // Some viewers of build artifacts forbid it.
    }
    this.show(wanted);
    this.wasTyping = isTyping;
  }

  show(wanted) {
    this.wasTyping = false;
    for (const [field, value] of Object.entries(wanted)) {
      const control = this.form.elements[field];
      if (control.value !== value) control.value = value;
      // A team with no findings is not among the choices, and its link must not show everyone else's.
      if (control.options && control.value !== value) control.add(new Option(value, value, false, true));
    }
    const matches = matcher(wanted);
    for (const listing of this.listings) listing.filter(matches, wanted);
    this.overview.show(wanted.group);
    for (const bar of document.querySelectorAll(".bars button")) {
      bar.setAttribute("aria-pressed", wanted[bar.dataset.field] === bar.value);
    }
    const active = Object.values(wanted).filter(Boolean);
    byId("filtered").hidden = !active.length;
    byId("filtered").textContent = `The lists below are filtered by: ${active.join(", ")}`;
    byId("linked").hidden = !wanted.finding;
    if (wanted.finding) this.showLinked(byId(`finding=${wanted.finding}`));
    else this.revealFirstResult();
  }

  showLinked(item) {
    const note = byId("linked");
    note.firstChild.textContent = item ? "This link shows one finding." : "The linked finding is not in this report.";
    note.scrollIntoView();
    item?.focus();
  }

  revealFirstResult() {
    const first = this.listings.find((listing) => !listing.section.hidden);
    if (!first) return;
    const coveredTo = Math.max(this.form.getBoundingClientRect().bottom, 0);
    scrollBy(0, Math.min(first.section.getBoundingClientRect().top - coveredTo, 0));
  }
}

function setUpFilter(form) {
  const filter = new Filter(form);
  const clear = () => filter.change(Object.fromEntries(FIELDS.map((field) => [field, ""])));

  form.addEventListener("input", (event) => filter.change({}, event.target.name === "text"));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", (event) => {
    event.preventDefault();
    clear();
  });
  byId("linked").querySelector("button").addEventListener("click", () => {
    clear();
    document.querySelector(".listing")?.focus();
  });
  const showAll = byId("whose").querySelector("button");
  showAll.addEventListener("click", () => {
    filter.change({ group: "" });
    byId("headline").focus();
  });
  document.querySelector(".charts").addEventListener("click", (event) => {
    const bar = event.target.closest(".bars button");
    if (!bar) return;
    const field = bar.dataset.field;
    filter.change({ [field]: filter.wanted[field] === bar.value ? "" : bar.value });
    if (field === "group") showAll.focus(); // That chart is gone now.
  });
  // Followed as a link, it would replace the filter in the address.
  document.querySelector(".skip")?.addEventListener("click", (event) => {
    event.preventDefault();
    byId("findings").focus();
    byId("findings").scrollIntoView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
    event.preventDefault();
    form.elements.text.focus();
  });
  addEventListener("hashchange", () => filter.restore());
  filter.restore();
}

// Paper cannot be clicked, so the whole of each chart and list prints.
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
  const form = byId("filter");
  if (form) setUpFilter(form);
  setUpPrinting();
});

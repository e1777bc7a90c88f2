// The list of rollouts beside the open one.
import { amend, chosen, record } from "./address.js";
import { el, hint, notice } from "./dom.js";
import { count, decimal } from "./format.js";
import { placeAfter, setTabStop } from "./keys.js";
import { addressMenu, choiceOf } from "./menus.js";
import { rolloutCard } from "./rollout.js";
import { nameOf } from "./runs.js";
import { filters, orders, searchedText, termsOf } from "./search.js";
import { verdictMark } from "./verdict.js";

function entryOf(rollout) {
  const reward = rollout.reward != null && decimal(rollout.reward);
  const marks = el("span.marks", verdictMark(rollout), " ", reward);
  const start = el("div.muted", rollout.error ?? rollout.response);
  const button = el("button", el("span.headline", nameOf(rollout), marks), start);
  button.dataset.focus = "list";
  return { rollout, button, text: searchedText(rollout) };
}

function sampleLine({ sample, statistics }) {
  const held = sample.rollouts.length;
  if (held === statistics.rollouts) return "The page holds every rollout of the run.";
  return `The page holds a sample of ${count(held)} of the ${count(statistics.rollouts)} rollouts. All figures cover the whole run.`;
}

function addressOf(entry) {
  return { problem: entry?.rollout.id, sample: entry?.rollout.sample };
}

class Browser {
  list = el("div.card.list");
  detail = el("div.detail");
  matches = el("span.muted");
  found = [];
  /** The open entry. */
  current = undefined;
  /** Whether the reader chose it. Otherwise it is merely the first of the list. */
  isPicked = false;

  constructor(run) {
    this.run = run;
    this.entries = run.sample.rollouts.map(entryOf);
    for (const entry of this.entries) entry.button.onclick = () => this.pick(entry);
    this.list.onkeydown = (event) => this.move(event);
    Object.assign(this.list, { role: "group", ariaLabel: "Rollouts" });
    this.matches.role = "status";
    this.fillList();
    this.openAddressed();
    requestAnimationFrame(() => this.scrollToCurrent());
  }

  fillList() {
    const terms = termsOf(chosen("search") ?? "");
    const passes = filters[choiceOf("show", filters)];
    const keyOf = orders[choiceOf("order", orders)];
    this.found = this.entries
      .filter(({ rollout, text }) => passes(rollout) && terms.every((term) => text.includes(term)))
      .sort((one, other) => keyOf(one.rollout) - keyOf(other.rollout));
    this.list.replaceChildren(...this.buttons());
    this.list.hidden = this.found.length === 0;
    this.matches.textContent = `${count(this.found.length)} found`;
  }

  buttons() {
    return this.found.map(({ button }) => button);
  }

  openAddressed() {
    const [id, sample] = [chosen("problem"), chosen("sample")];
    const own = this.entries.filter(({ rollout }) => rollout.id === id);
    const named = own.find(({ rollout }) => `${rollout.sample}` === sample);
    this.isPicked = own.length > 0;
    this.open(named ?? own.find((entry) => this.found.includes(entry)) ?? own[0] ?? this.found[0]);
    if (id === undefined || (this.isPicked && sample === undefined)) {
      amend(addressOf(this.current));
    } else if (!named) {
      // The address stays, so that it still leads to the rollout in the run that has it.
      const wanted = sample === undefined ? `Problem ${id}` : nameOf({ id, sample });
      this.detail.prepend(notice(`${wanted} is not among this run's rollouts on the page.`));
    }
  }

  open(entry) {
    if (this.current) this.current.button.ariaCurrent = null;
    this.current = entry;
    const isListed = this.found.includes(entry);
    setTabStop(this.buttons(), (isListed ? entry : this.found[0])?.button);
    this.detail.replaceChildren();
    if (!entry) return;
    entry.button.ariaCurrent = "true";
    if (!isListed) this.detail.append(notice("The search or the filter leaves out this rollout."));
    this.detail.append(rolloutCard(this.run, entry.rollout));
  }

  pick(entry, series) {
    this.isPicked = true;
    record(addressOf(entry), series);
    this.open(entry);
    if (this.detail.getBoundingClientRect().top < 0) this.detail.scrollIntoView();
  }

  move(event) {
    const place = placeAfter(event, this.buttons().indexOf(event.target), this.found.length);
    if (place === null) return;
    this.pick(this.found[place], "arrows");
    this.current.button.focus();
  }

  /** After a change of the search, the filter or the order. */
  update() {
    this.fillList();
    this.isPicked &&= this.found.includes(this.current);
    this.open(this.isPicked ? this.current : this.found[0]);
    amend(addressOf(this.current));
    this.list.scrollTop = 0;
  }

  scrollToCurrent() {
    if (!this.found.includes(this.current)) return;
    const { offsetTop, offsetHeight } = this.current.button;
    const { clientHeight } = this.list;
    if (offsetTop + offsetHeight > clientHeight) this.list.scrollTop = offsetTop - clientHeight / 3;
  }

  searchBox() {
    const box = el("input");
    Object.assign(box, { type: "search", ariaLabel: "Search", value: chosen("search") ?? "" });
    box.placeholder = 'Search for words, or "a phrase"';
    box.dataset.focus = "search";
    box.oninput = () => {
      record({ search: box.value || null }, "typing");
      this.update();
    };
    box.onkeydown = (event) => {
      if (event.key !== "ArrowDown" || event.isComposing) return;
      event.preventDefault();
      this.list.querySelector("[tabindex='0']")?.focus();
    };
    return box;
  }

  controls() {
    return el(
      "div.controls",
      this.searchBox(),
      addressMenu("Show", "show", filters, () => this.update()),
      addressMenu("Order", "order", orders, () => this.update()),
      this.matches,
    );
  }
}

export function rolloutsView(run) {
  const browser = new Browser(run);
  const isJudged = run.rewards.some(({ verifier }) => verifier);
  const lines = [
    sampleLine(run),
    !isJudged && "The run has no verifier, so no rollout is marked correct or wrong.",
    "In the list, the arrow keys open the next rollout.",
  ];
  return [
    el("div.card", browser.controls(), hint(lines.filter(Boolean).join(" "))),
    el("div.browser", browser.list, browser.detail),
  ];
}

import { chosen, record } from "./address.js";
import { el } from "./dom.js";

/** A labelled menu. `choose` gets the index of a choice. */
export function menu(label, choices, choose, selected) {
  const select = el(
    "select",
    choices.map((choice) => el("option", choice)),
  );
  select.selectedIndex = selected;
  select.ariaLabel = label;
  select.dataset.focus = `menu ${label}`;
  select.onchange = () => choose(select.selectedIndex);
  return el("label", el("span.muted", label), select);
}

/** The name in `choices` that the address has under `key`, or else the first. */
export function choiceOf(key, choices) {
  const names = Object.keys(choices);
  return names.includes(chosen(key)) ? chosen(key) : names[0];
}

/** A menu of the names in `choices`. It keeps its choice in the address, and then calls `update`. */
export function addressMenu(label, key, choices, update) {
  const names = Object.keys(choices);
  const choose = (index) => {
    record({ [key]: index === 0 ? null : names[index] });
    update();
  };
  return menu(label, names, choose, names.indexOf(choiceOf(key, choices)));
}

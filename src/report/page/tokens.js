// A response's tokens, shaded, with a cursor that reads out each one's probability.
import { el, hint } from "./dom.js";
import { count, percent } from "./format.js";
import { placeAfter } from "./keys.js";
import { addressMenu, choiceOf } from "./menus.js";

const shadings = {
  probability: {
    legend: "The stronger the orange, the less likely the token was. Grey text was not sampled.",
    tint: "var(--warm)",
    shade: (isSampled, logprob) =>
      isSampled && logprob != null ? 70 * (1 - Math.exp(logprob)) : 0,
  },
  "loss mask": {
    legend: "Blue tokens were sampled, and are trained on. The others were given to the model.",
    tint: "var(--accent)",
    shade: (isSampled) => (isSampled ? 28 : 0),
  },
};

function chanceOf(isSampled, logprob) {
  if (!isSampled) return "not sampled";
  return logprob == null ? "no probability" : `${percent(Math.exp(logprob))}, log ${logprob}`;
}

function tokenSpans({ tokens, loss_mask, logprobs }) {
  return tokens.map((token, place) => {
    const isSampled = loss_mask[place] === 1;
    const words = typeof token === "string" ? token.replaceAll("\n", "↵\n") : `${token} `;
    const span = el(isSampled ? "span" : "span.masked", words);
    span.title = chanceOf(isSampled, logprobs[place]);
    return span;
  });
}

/** Returns the line that tells of the token under the cursor. */
function addCursor(box, spans, tokens) {
  const readout = el("p.readout", "For a token's probability, click it or use the arrow keys.");
  readout.role = "status";
  let cursor = 0;
  const moveTo = (place) => {
    spans[cursor].classList.remove("cursor");
    cursor = place;
    spans[cursor].classList.add("cursor");
    const which = `Token ${count(place + 1)} of ${count(spans.length)}`;
    readout.textContent = `${which}, ${JSON.stringify(tokens[place])}: ${spans[place].title}`;
  };
  Object.assign(box, { tabIndex: 0, role: "group", ariaLabel: "Tokens" });
  box.onfocus = () => {
    moveTo(cursor);
    if (box.matches(":focus-visible")) readout.scrollIntoView({ block: "nearest" });
  };
  box.onclick = ({ target }) => spans.includes(target) && moveTo(spans.indexOf(target));
  box.onkeydown = (event) => {
    const place = placeAfter(event, cursor, spans.length);
    if (place === null) return;
    moveTo(place);
    spans[place].scrollIntoView({ block: "nearest" });
  };
  return readout;
}

export function tokensPart(rollout) {
  const { tokens, loss_mask, logprobs } = rollout;
  if (!tokens?.length) return null;
  const spans = tokenSpans(rollout);
  const box = el("div.text.tokens", spans);
  const legend = hint();
  const paint = () => {
    const shading = shadings[choiceOf("shade", shadings)];
    box.style.setProperty("--tint", shading.tint);
    legend.textContent = shading.legend;
    spans.forEach((span, place) => {
      const shade = shading.shade(loss_mask[place] === 1, logprobs[place]);
      span.style.setProperty("--shade", `${shade}%`);
    });
  };
  paint();
  return [
    el("h3", "Tokens"),
    el("div.controls", addressMenu("Shade by", "shade", shadings, paint)),
    box,
    addCursor(box, spans, tokens),
    legend,
    tokens.length < rollout.length && hint(`These are the first ${count(tokens.length)}.`),
    typeof tokens[0] === "number" &&
      hint("These are ids: the run's tokenizer was not where the report was made."),
  ];
}

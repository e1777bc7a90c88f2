// Which rollouts the list shows, and in which order.
import { nameOf } from "./runs.js";
import { hasFailed } from "./verdict.js";

const scoresOf = (rollout) => Object.values(rollout.scores);
const lengthOf = (rollout) => rollout.length ?? rollout.messages.at(-1)?.text.length ?? 0;

export const filters = {
  all: () => true,
  correct: ({ correct }) => correct === true,
  wrong: ({ correct }) => correct === false,
  "wrong, with positive advantage": ({ correct, advantage }) => correct === false && advantage > 0,
  "reward above 0": ({ reward }) => reward > 0,
  "reward 0 or below": ({ reward }) => reward != null && reward <= 0,
  "positive advantage": ({ advantage }) => advantage > 0,
  "negative advantage": ({ advantage }) => advantage < 0,
  "no answer, or undecided": (rollout) =>
    scoresOf(rollout).some(({ status }) => status === "no_answer" || status === "undecided"),
  "cut by a limit": ({ finish_reason }) =>
    ["length", "tool_calls", "max_turns"].includes(finish_reason),
  "with tool calls": ({ calls }) => calls?.length > 0,
  failed: hasFailed,
};

/** The smallest key comes first. */
export const orders = {
  problem: () => 0,
  "highest reward": ({ reward }) => -(reward ?? -Number.MAX_VALUE),
  "lowest reward": ({ reward }) => reward ?? Number.MAX_VALUE,
  longest: (rollout) => -lengthOf(rollout),
  shortest: lengthOf,
};

const plain = (words) => words.toLowerCase().replace(/\s+/g, " ");

export function searchedText(rollout) {
  const turns = rollout.messages.flatMap(({ text, reasoning, calls }) => [text, reasoning, calls]);
  const grades = scoresOf(rollout).flatMap(({ answer, reason }) => [answer, reason]);
  return plain([nameOf(rollout), rollout.error, rollout.reference, ...turns, ...grades].join(" "));
}

/** Each word, and each phrase in double quotes. */
export function termsOf(query) {
  const found = [...plain(query).matchAll(/"([^"]*)"?|[^ ]+/g)];
  return found.map(([word, phrase]) => phrase ?? word);
}

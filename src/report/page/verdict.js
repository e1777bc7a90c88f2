// Whether a rollout is right. Only a verifier says so: a reward above 0 does not.
import { el } from "./dom.js";

export function hasFailed({ error, scores }) {
  return error != null || Object.values(scores).some(({ status }) => status === "error");
}

/** Null for a rollout that no verifier has judged. */
export function verdictMark(rollout) {
  if (hasFailed(rollout)) return el("span.verdict.warn", "! failed");
  if (rollout.correct == null) return null;
  return rollout.correct ? el("span.verdict.good", "✓ correct") : el("span.verdict.bad", "✗ wrong");
}

// Each run against the first, on the problems that they share.
import { chosen, go, link } from "./address.js";
import { card, el, hint, notice, table, text } from "./dom.js";
import { count, estimate, percent, plural } from "./format.js";
import { withArrowKeys } from "./keys.js";
import { addressMenu, choiceOf, menu } from "./menus.js";
import { changeOfRun } from "./runs.js";

const changeIn = ({ a, b }) => (a == null || b == null ? null : b - a);

/** The smallest key comes first. */
const orders = {
  "largest gain": (problem) => -(changeIn(problem) ?? -2),
  "largest loss": (problem) => changeIn(problem) ?? 2,
  problem: () => 0,
};

function points(share) {
  return `${share < 0 ? "-" : "+"}${Math.abs(100 * share).toFixed(1)}`;
}

function conclusion(first, run) {
  const { low, high, gained, lost } = run.against_first.result;
  if (low == null) return "One problem gives no interval.";
  // Fewer changes all go one way by chance more than 5% of the time.
  if ((low > 0 || high < 0) && gained + lost < 6) {
    return "Too few problems changed to tell which is better.";
  }
  if (low > 0) return `${run.name} is better.`;
  if (high < 0) return `${first.name} is better.`;
  return "Neither is clearly better: the interval includes 0.";
}

function resultCard(first, others) {
  const judged = others.filter((run) => run.against_first.result);
  if (judged.length === 0) return null;
  const rows = judged.map((run) => {
    const { problems, a, b, difference, low, high, gained, lost } = run.against_first.result;
    const change = estimate({ value: difference, low, high }, points);
    return [run.name, count(problems), percent(a), percent(b), change, count(gained), count(lost)];
  });
  const titles = ["run", "shared problems", `pass@1 of ${first.name}`, "its own pass@1"];
  const verdicts = judged.map((run) => {
    const change = `${run.name}: ${points(run.against_first.result.difference)} points. `;
    return el("p", change, el("strong", conclusion(first, run)));
  });
  return card(
    `Against ${first.name}`,
    verdicts,
    table([...titles, "difference in points", "gained on", "lost on"], rows),
    hint("Only shared problems count, paired by their prompts. In brackets: the 95% interval."),
  );
}

function cautionsOf(first, run) {
  const { shared, result } = run.against_first;
  const both = `${first.name} and ${run.name}`;
  if (shared === 0) return [`${both} share no prompt.`];
  if (!result) {
    return [
      `${both} share ${plural(shared, "problem")}, but none has a verifier's verdict in both runs. There are no pass rates to compare.`,
    ];
  }
  return [
    shared > result.problems &&
      `Left out for lack of a verdict in one of ${both}: ${plural(shared - result.problems, "shared problem")}.`,
    first.verifier_signature !== run.verifier_signature &&
      `${both} were scored by different verifiers or releases, which may explain a difference.`,
  ].filter(Boolean);
}

function changeCell(problem) {
  const change = changeIn(problem);
  if (!change) return change === 0 ? "0.0" : percent(null);
  return el(change > 0 ? "span.good" : "span.bad", points(change));
}

function problemCell(first, run, { id, first_id, prompt }) {
  const name = id === first_id ? id : `${id} (${first_id} in ${first.name})`;
  const isHeld = run.groups.has(id) && first.groups.has(first_id);
  const place = { view: "problem", run: run.index, problem: id, sample: null };
  return text([el("div", isHeld ? link(name, place) : name), el("div.muted.brief", prompt)]);
}

function problemsTable(first, run) {
  const keyOf = orders[choiceOf("problems", orders)];
  const problems = run.against_first.problems.toSorted((one, other) => keyOf(one) - keyOf(other));
  const hasRates = problems.some(({ a, b }) => a != null || b != null);
  const rows = problems.map((problem) => [
    problemCell(first, run, problem),
    ...(hasRates ? [percent(problem.a), percent(problem.b), changeCell(problem)] : []),
  ]);
  const titles = ["problem", ...(hasRates ? [first.name, run.name, "change"] : [])];
  return withArrowKeys(table(titles, rows));
}

function runMenu(others, current, shown) {
  const choose = (index) => go(changeOfRun(current, chosen("problem"), others[index]));
  const names = others.map(({ name }) => name);
  return menu("Compare with", names, choose, others.indexOf(shown));
}

function problemsCard([first, ...others], current) {
  const sharing = others.filter((other) => other.against_first.shared > 0);
  if (sharing.length === 0) return null;
  const run = sharing.includes(current) ? current : sharing[0];
  const { shared, problems, result } = run.against_first;
  const body = el("div", problemsTable(first, run));
  const update = () => body.replaceChildren(problemsTable(first, run));
  const lines = [
    result && "Each figure is the share of a problem's rollouts that are correct.",
    "A link shows the runs' rollouts together.",
    problems.length < shared &&
      `The table lists ${count(problems.length)} of the ${count(shared)} shared problems: those that changed most, and some drawn at random.`,
  ];
  return card(
    "By problem",
    el(
      "div.controls",
      sharing.length > 1 && runMenu(sharing, current, run),
      result && addressMenu("Order", "problems", orders, update),
    ),
    hint(lines.filter(Boolean).join(" ")),
    body,
  );
}

export function compareView(runs, current) {
  const [first, ...others] = runs;
  const unfinished = runs.filter(({ finished }) => !finished);
  const cautions = [
    ...unfinished.map(({ name }) => `${name} is not finished, so only its stored groups count.`),
    ...others.flatMap((run) => cautionsOf(first, run)),
  ];
  return [resultCard(first, others), cautions.map(notice), problemsCard(runs, current)];
}

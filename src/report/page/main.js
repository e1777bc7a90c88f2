// Shows the view that the address names.
import { chosen, followAddress, go, link } from "./address.js";
import { auditView } from "./audit.js";
import { rolloutsView } from "./browser.js";
import { drawCharts, forgetCharts } from "./charts.js";
import { compareView } from "./compare.js";
import { costCurves, hasCostCurve } from "./cost.js";
import { disputesCard } from "./disputes.js";
import { el, hint } from "./dom.js";
import { evaluationLine, evaluationView } from "./evaluation.js";
import { keepingFocus } from "./keys.js";
import { menu } from "./menus.js";
import { overview } from "./overview.js";
import { problemView } from "./problem.js";
import { rewardsView } from "./rewards.js";
import { changeOfRun, prepareRuns } from "./runs.js";
import { wayOf } from "./selection.js";
import { sideBySideCard } from "./side_by_side.js";
import { treeView } from "./tree.js";

const { version, evaluation, runs = [] } = JSON.parse(document.getElementById("data").textContent);

function runPage(run) {
  const turnTo = (other) => changeOfRun(run, chosen("problem"), other);
  const areSeveral = runs.length > 1;
  const views = [
    ["overview", "Overview", () => [areSeveral && sideBySideCard(runs, turnTo), overview(run)]],
    areSeveral && ["compare", "Compare", () => compareView(runs, run)],
    runs.some(({ sharedIds }) => sharedIds.size > 0) && [
      "problem",
      "One problem",
      () => problemView(runs, run),
    ],
    runs.some(hasCostCurve) && ["cost", "Accuracy and cost", () => costCurves(runs)],
    run.statistics.scores.length > 1 && ["rewards", "Rewards", () => rewardsView(run)],
    ["rollouts", "Rollouts", () => rolloutsView(run)],
    run.sample.trees.length > 0 && ["tree", "Search tree", () => treeView(run)],
  ];
  const names = runs.map(({ name }) => name);
  const chooser = menu("Run", names, (index) => go(turnTo(runs[index])), run.index);
  return {
    title: run.name,
    line: [run.model, wayOf(run), run.started.replace("T", " ")].filter(Boolean).join(" · "),
    controls: areSeveral && el("div.controls", chooser),
    views: views.filter(Boolean),
  };
}

function evaluationPage() {
  const { figures, disputes } = evaluation;
  const views = [
    ["figures", "Figures", () => evaluationView(evaluation)],
    figures.audit && ["audit", "Audit", () => auditView(figures.audit)],
    ["disputes", "Disagreements", () => disputesCard(disputes, ({ place }) => place)],
  ];
  const line = evaluationLine(evaluation);
  return { title: "Rewards against labels", line, views: views.filter(Boolean) };
}

function tabOf([key, name], shown) {
  const tab = link(name, { view: key });
  tab.ariaCurrent = key === shown ? "page" : null;
  tab.dataset.focus = `tab ${key}`;
  return tab;
}

function draw() {
  const run = runs[Number(chosen("run"))] ?? runs[0];
  const { title, line, controls, views } = run ? runPage(run) : evaluationPage();
  const [shown, , content] = views.find(([key]) => key === chosen("view")) ?? views[0];
  const tabs = views.map((view) => tabOf(view, shown));
  document.title = `${title} · rollmark`;
  document
    .querySelector("header")
    .replaceChildren(el("div", el("h1", title), hint(line), controls, el("nav", tabs)));
  forgetCharts();
  const main = el("main", content(), hint(`Made by rollmark ${version}`));
  main.tabIndex = -1;
  document.querySelector("main").replaceWith(main);
  drawCharts();
}

/** On a narrow screen, the rollout is below the list. */
function landOn(rollout) {
  rollout.focus({ preventScroll: true });
  const column = rollout.parentElement;
  if (column.getBoundingClientRect().top > innerHeight / 2) column.scrollIntoView();
}

function show(isJump) {
  const namesProblem = chosen("problem") !== undefined;
  const hadFocus = document.activeElement !== document.body;
  keepingFocus(draw);
  if (isJump) scrollTo(0, 0);
  if (document.activeElement !== document.body) return;
  const rollout = document.querySelector("article");
  if (isJump && namesProblem && rollout) landOn(rollout);
  else if (hadFocus) document.querySelector("main").focus({ preventScroll: true });
}

prepareRuns(runs);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
followAddress(show);

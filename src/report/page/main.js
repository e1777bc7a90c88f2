// Shows the view that the address names: #VIEW/RUN/ITEM.
import { browser } from "./browser.js";
import { drawCharts } from "./charts.js";
import { costCurves } from "./cost.js";
import { disputesCard } from "./disputes.js";
import { histogramCard } from "./distributions.js";
import { el, hint, link, menu } from "./dom.js";
import { evaluationLine, evaluationView } from "./evaluation.js";
import { comparisonCard, overview } from "./overview.js";
import { rulesOf, wayOf } from "./selection.js";
import { treeView } from "./tree.js";

const { version, evaluation, runs = [] } = JSON.parse(document.getElementById("data").textContent);
runs.forEach((run, index) => {
  const isUnique = runs.every((other) => other === run || other.name !== run.name);
  Object.assign(run, { index, title: isUnique ? run.name : run.folder });
});

function rewardsView({ statistics, disputes }) {
  const charts = statistics.scores.map(({ name, histogram }) =>
    histogramCard(name, "score", histogram),
  );
  return [el("div.grid", charts), disputesCard(disputes)];
}

function runPage(run, item) {
  const views = [
    ["overview", "Overview", () => [runs.length > 1 && comparisonCard(runs), overview(run)]],
    rulesOf(...runs).length > 0 && ["cost", "Accuracy and cost", () => costCurves(runs)],
    run.statistics.scores.length > 1 && ["rewards", "Rewards", () => rewardsView(run)],
    ["rollouts", "Rollouts", () => browser(run, item)],
    run.sample.trees.length > 0 && ["tree", "Search tree", () => treeView(run, item)],
  ];
  const line = `${run.model} · ${wayOf(run)} · ${run.started.replace("T", " ")}`;
  return { title: run.title, line, views: views.filter(Boolean) };
}

function evaluationPage() {
  const views = [
    ["figures", "Figures", () => evaluationView(evaluation)],
    ["disputes", "Disagreements", () => disputesCard(evaluation.disputes)],
  ];
  return { title: "Rewards against labels", line: evaluationLine(evaluation), views };
}

function show() {
  const [wanted, runNumber, item] = location.hash.slice(1).split("/");
  const run = runs[Number(runNumber)] ?? runs[0];
  const { title, line, views } = run ? runPage(run, Number(item)) : evaluationPage();
  const [shown, , content] = views.find(([key]) => key === wanted) ?? views[0];
  const tabs = views.map(([key, name]) => {
    const tab = link(name, `#${key}/${run?.index ?? 0}`);
    tab.ariaCurrent = key === shown ? "page" : null;
    return tab;
  });
  const go = (index) => location.assign(`#${shown}/${index}`);
  const chooser =
    runs.length > 1 &&
    el(
      "div.controls",
      menu(
        "Run",
        runs.map((one) => one.title),
        go,
        run.index,
      ),
    );
  document.title = `${title} · rollmark`;
  document
    .querySelector("header")
    .replaceWith(el("header", el("h1", title), hint(line), chooser, el("nav", tabs)));
  document
    .querySelector("main")
    .replaceWith(el("main", content(), hint(`Made by rollmark ${version}`)));
  drawCharts();
}

addEventListener("hashchange", show);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
show();

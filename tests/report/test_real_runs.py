"""The pages of the real model's runs, in Chromium."""

import json
import math
from collections import Counter

import pytest
from browser import address_of, decimal, name_of, percent
from driver import REAL_MODEL, ROOT, call, command, read_rows, run
from transformers import AutoTokenizer


def estimate(figure):
    return f"{percent(figure['value'])} ({percent(figure['low'])} to {percent(figure['high'])})"


def test_the_figures_are_those_of_the_summary(sampled, view):
    assert sampled.stdout.split()[-1] == str(sampled.folder / "report.html")
    report, summary = view(sampled.folder / "report.html"), sampled.summary
    assert report.tiles() == {
        "rollouts": "24",
        "failed": "0",
        "mean reward": decimal(summary["mean_reward"]),
        "pass@1": percent(summary["pass_at_k"]["1"]),
        "pass@4": percent(summary["pass_at_k"]["4"]),
        "majority vote": percent(summary["majority_vote"]),
    }
    assert [set(row) for row in report.table("Accuracy")] == [
        {k, estimate(rules["pass"]), estimate(rules["majority_vote"])}
        for k, rules in summary["selection"].items()
    ]
    reasons = {reason: int(count) for reason, count, _ in report.table("Finish reasons")}
    assert reasons == summary["finish_reasons"]
    cost = dict(report.table("Time and tokens"))
    for kind in ["requested", "generated", "computed"]:
        assert cost[f"tokens {kind}"] == f"{summary['cost']['policy'][kind]:,}"
    assert report.painted_charts() == 3


def test_the_statistics_are_those_of_the_rows(sampled, view):
    report = view(sampled.folder / "report.html")
    right = Counter(row["id"] for row in sampled.rows if row["reward"] == 1).values()
    groups = {
        "some correct, some wrong; rewards differ": sum(count < 4 for count in right),
        "all wrong; rewards equal": 6 - len(right),
        "all correct; rewards equal": list(right).count(4),
    }
    assert Counter({row[0]: int(row[1]) for row in report.table("Learning signal")}) == Counter(
        groups
    )
    assert sum(int(row[-1]) for row in report.table("Lengths")) == 24
    rewards = [int(row[-1]) for row in report.table("Rewards")]
    assert (rewards[0], rewards[-1]) == (24 - sum(right), sum(right))


def test_rollouts_are_filtered_searched_and_ordered(sampled, view):
    report, rows = view(sampled.folder / "report.html"), sampled.rows
    report.show("Rollouts")
    assert report.listed() == [name_of(row) for row in rows]
    report.choose("Show", "reward above 0")
    assert report.listed() == [name_of(row) for row in rows if row["reward"] > 0]
    assert 0 < len(report.listed()) < 24
    report.choose("Show", "all")
    report.search('"a SHELF holds"')
    report.choose("Order", "shortest")
    found = sorted(rows[4:8], key=lambda row: len(row["response_ids"]))
    assert report.listed() == [name_of(row) for row in found]
    report.search("no rollout says this")
    assert report.listed() == [] and "0 found" in report.text()


def test_a_rollout_shows_its_grade_and_its_tokens(sampled, view):
    report = view(sampled.folder / "report.html", "#rollouts")
    row = next(row for row in reversed(sampled.rows) if row["reward"] == 1)
    report.open(row)
    assert report.texts("article .turn.assistant .text") == [row["response"]]
    grade = row["scores"]["math"]
    assert f"Answer: {grade['answer']}\n{grade['reason']}" in report.text("article")
    tokens = report.texts(".tokens span")
    words = AutoTokenizer.from_pretrained(REAL_MODEL)
    assert "".join(tokens).replace("↵", "") == words.decode(row["response_ids"])
    titles = report.page.locator(".tokens span").evaluate_all("all => all.map(one => one.title)")
    shown = [float(title.partition("%")[0]) / 100 for title in titles]
    assert shown == pytest.approx([math.exp(value) for value in row["logprobs"]], abs=2e-3)


def test_a_conversation_shows_calls_and_the_loss_mask(out, view):
    options = {"tool": "calculator", "n": 1, "limit": 1, "max_tokens": 96, "temperature": 0}
    [row] = run(ROOT / "examples" / "calculator.jsonl", out, model=REAL_MODEL, **options).rows
    report = view(out / "report.html")
    assert report.table("Tool calls")[0] == ["ok", "1", "100.0%"]
    report.show("Rollouts")
    [shown] = [text for text in report.texts(".turn:not(.given) .text") if "847 * 293" in text]
    assert report.texts(".turn.call .text") == [shown]
    assert report.texts(".turn.tool .text")[-1] == str(847 * 293)
    report.choose("Shade by", "loss mask")
    colours = report.page.locator(".tokens span").evaluate_all(
        "all => all.map(one => getComputedStyle(one).backgroundColor)"
    )
    assert [int(colour == colours[0]) for colour in colours] == row["loss_mask"]


def test_the_tree_shows_kept_and_pruned_steps(searched, view):
    report = view(searched.folder / "report.html")
    report.show("Search tree")
    trees = read_rows(searched.folder / "trees.jsonl")
    tree = max(trees, key=lambda tree: len(tree["nodes"]))
    report.choose("Problem", tree["id"])
    report.page.get_by_text(
        next(r for r in searched.rows if r["id"] == tree["id"])["prompt"]
    ).wait_for()
    for fate in ["kept", "pruned", "finished"]:
        steps = [node["text"] or "(the end)" for node in tree["nodes"] if node["fate"] == fate]
        assert steps and sorted(report.texts(f".node.{fate} .text")) == sorted(steps)
    report.choose("Show", "kept steps only")
    assert report.page.locator(".node.pruned:visible").count() == 0
    report.page.get_by_role("link", name="Sample 0").click()
    report.wait_for("Rollouts")
    row = next(row for row in searched.rows if row["id"] == tree["id"])
    assert report.text("article h2") == name_of(row)
    assert all(decimal(row["guide"]["value"]) in text for text in report.texts("article"))


def test_each_step_of_a_beam_rollout_has_the_guides_score(searched, view):
    row = max(searched.rows, key=lambda row: len(row["steps"]))
    [tree] = [one for one in read_rows(searched.folder / "trees.jsonl") if one["id"] == row["id"]]
    steps, place = [], row["node"]
    while place is not None:
        node = tree["nodes"][place]
        steps, place = [[node["text"], decimal(node["score"])], *steps], node["parent"]
    report = view(searched.folder / "report.html", address_of(row))
    assert len(row["steps"]) > 1
    assert report.table_after("Steps") == [step for step in steps if step[0]]


def test_runs_share_one_chart_of_cost(sampled, searched, tmp_path, view):
    page = tmp_path / "both.html"
    assert call(command("report", sampled.folder, searched.folder, out=page)).stdout == f"{page}\n"
    report = view(page)
    assert [row[0] for row in report.table("Side by side")] == ["sampled", "searched"]
    report.show("Accuracy and cost")
    assert report.painted_charts() == 1
    points = {name: cells for name, k, *cells in report.table("Figures") if k == "4"}
    for done in [sampled, searched]:
        tokens = sum(cost["computed"] for cost in done.summary["cost"].values())
        vote = estimate(done.summary["selection"]["4"]["majority_vote"])
        assert points[f"{done.folder.name}: majority vote"] == [f"{int(tokens / 6 + 0.5):,}", vote]


@pytest.mark.parametrize("width", [1280, 390])
def test_every_view_fits_its_window_in_light_and_dark(sampled, searched, view, width):
    backgrounds = set()
    for done, scheme in [(sampled, "light"), (searched, "dark")]:
        window = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
        report = view(done.folder / "report.html", **window)
        backgrounds.add(report.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(report.tabs()) == 4
        for tab in report.tabs():
            report.show(tab)
            report.assert_looks_whole()
    assert len(backgrounds) == 2


def test_an_evaluation_shows_the_figures_that_it_prints(sampled, tmp_path, view):
    options = {"label_field": "scores.math.value", "reward": ["confidence", "whitebox"]}
    line = command("eval", sampled.folder, json=True, out=tmp_path, **options)
    figures = json.loads(call(line).stdout)
    report = view(tmp_path / "report.html")
    columns = [*figures["rewards"].values(), figures["total"], figures["baseline"]]
    [auroc] = [row[1:] for row in report.table("All figures") if row[0].lower() == "auroc"]
    assert [cell.split()[0] for cell in auroc] == [decimal(one["auroc"]) for one in columns]
    bins = [row[1:] for row in report.table("Reliability") if row[0] == "confidence"]
    assert bins == [
        [decimal(one["probability"]), decimal(one["share_true"]), str(one["count"])]
        for one in figures["rewards"]["confidence"]["reliability"]
    ]
    assert report.painted_charts() == 1


def test_charts_follow_a_change_of_theme(sampled, view):
    page, picture = sampled.folder / "report.html", "document.querySelector('canvas').toDataURL()"
    dark = view(page, "#cost", color_scheme="dark").page.evaluate(picture)
    report = view(page, "#cost")
    assert report.page.evaluate(picture) != dark
    report.page.emulate_media(color_scheme="dark")
    report.page.wait_for_function(f"dark => {picture} === dark", arg=dark)

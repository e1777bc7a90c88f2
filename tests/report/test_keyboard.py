import math

import pytest
from browser import address_of, name_of


def test_arrows_open_rollouts_and_one_tab_leaves_the_list(sampled, view):
    report, names = view(sampled.folder / "report.html", "#rollouts"), map(name_of, sampled.rows)
    first, second, *_, last = names
    report.page.get_by_label("Search").focus()
    report.press("Tab", "Tab", "Tab", "End")
    assert report.opened() == last
    report.press("Home", "ArrowUp")
    assert report.opened() == first
    report.press("ArrowDown", "ArrowDown", "ArrowUp", "Tab")
    assert report.focused() == second
    report.page.reload()
    assert report.opened() == second


def test_a_held_arrow_key_leaves_the_right_address(sampled, view):
    report = view(sampled.folder / "report.html", "#rollouts")
    report.page.locator(".list button").first.focus()
    report.press(*["ArrowDown", "ArrowUp"] * 110, "End")
    report.page.wait_for_url(lambda url: url.endswith(address_of(sampled.rows[-1])))


@pytest.mark.parametrize(
    ("tab", "menus"),
    [
        ("rollouts", ["Show", "Order", "Shade by", "Run"]),
        ("tree", ["Problem", "Show"]),
        ("problem", ["Problem"]),
        ("compare", ["Order"]),
    ],
)
def test_a_menu_keeps_the_focus(searched, sampled, together, view, tab, menus):
    report = view(together(searched, sampled), f"#{tab}")
    for menu in menus:
        before = report.choices()[menu]
        report.page.locator(f"select[aria-label='{menu}']").focus()
        report.press("ArrowDown")
        assert report.focused() == menu and report.choices()[menu] != before
    report.page.locator("nav a").first.press("Enter")
    assert report.focused() == "Overview"


def test_arrows_read_out_each_tokens_probability(sampled, view):
    row = sampled.rows[0]
    report = view(sampled.folder / "report.html", address_of(row))
    report.page.get_by_label("Shade by").focus()
    for keys, place in [(["Tab"], 0), (["ArrowRight"] * 2, 2), (["End"], len(row["logprobs"]) - 1)]:
        report.press(*keys)
        which, _, chance = report.text(".readout").rpartition(": ")
        assert which.startswith(f"Token {place + 1} of") and report.is_in_window(".readout")
        shown = float(chance.partition("%")[0]) / 100
        assert shown == pytest.approx(math.exp(row["logprobs"][place]), abs=2e-3)

"""Links, reload and Back."""

import pytest
from browser import address_of, name_of
from driver import run, write_rows

CHOICES = {"Search": "apples tom", "Show": "wrong", "Order": "shortest", "Shade by": "loss mask"}
PHONE = {"viewport": {"width": 390, "height": 700}}


def narrow_down(report, rows):
    """Makes each of the CHOICES, and opens a rollout that is not the first of the list."""
    report.search(CHOICES["Search"])
    for menu in ["Show", "Order", "Shade by"]:
        report.choose(menu, CHOICES[menu])
    assert len(report.listed()) > 1
    [row] = [row for row in rows if name_of(row) == report.listed()[-1]]
    report.open(row)
    return row


def test_a_link_a_reload_a_theme_and_a_tab_keep_all_choices(sampled, view):
    page = sampled.folder / "report.html"
    report = view(page, "#rollouts")
    expected = (name_of(narrow_down(report, sampled.rows)), CHOICES, report.listed())
    sent = view(page, "#" + report.page.url.partition("#")[2])
    assert (sent.opened(), sent.choices(), sent.listed()) == expected
    report.page.reload()
    report.page.emulate_media(color_scheme="dark")
    report.show("Overview")
    report.page.emulate_media(color_scheme="light")
    report.show("Rollouts")
    assert (report.opened(), report.choices(), report.listed()) == expected


def test_back_undoes_one_choice_and_a_whole_search(sampled, view):
    report = view(sampled.folder / "report.html", "#rollouts")
    report.open(sampled.rows[2])
    report.open(sampled.rows[21])
    entries = report.page.evaluate("history.length")
    report.page.get_by_label("Search").press_sequentially("shelf books")
    assert report.page.evaluate("history.length") == entries + 1
    report.choose("Order", "longest")
    report.page.go_back()
    assert (report.choices()["Search"], report.choices()["Order"]) == ("shelf books", "problem")
    report.page.go_back()
    assert (report.choices()["Search"], report.opened()) == ("", name_of(sampled.rows[21]))
    report.page.go_back()
    assert report.opened() == name_of(sampled.rows[2])


def test_a_change_of_run_keeps_all_choices(sampled, searched, together, view):
    report = view(together(sampled, searched), "#rollouts")
    row = narrow_down(report, sampled.rows)
    report.choose("Run", "searched")
    assert report.opened().startswith(f"Problem {row['id']},")
    assert report.choices() == CHOICES | {"Run": "searched"}
    report.choose("Run", "sampled")
    assert report.opened() == name_of(row)


def test_an_id_may_hold_any_characters(says, tmp_path, out, view):
    ids = ["a/b?c#d&sample=0", "100% +é😀", " two\nlines ", "__proto__", 0]
    ids += ["x" * 3000 + end for end in "12"]
    rows = [{"id": id, "prompt": f"Row {place}.", "answer": 4} for place, id in enumerate(ids)]
    run(write_rows(tmp_path / "rows.jsonl", rows), out, model=says(4), n=2)
    report = view(out / "report.html", "#rollouts")
    for place, row in enumerate(rows):
        report.page.locator(".list button").nth(2 * place + 1).click()
        report.page.reload()
        assert report.opened().endswith("sample 1")
        assert report.texts(".turn.given .text") == [row["prompt"]]
    report.assert_every_tab_fits_a_phone()


def test_a_link_to_an_absent_rollout_says_so(sampled, view):
    report = view(sampled.folder / "report.html", address_of({"id": "gone", "sample": 1}))
    assert "Problem gone, sample 1 is not among" in report.text(".notice")


def test_words_are_searched_for_separately_and_a_phrase_whole(sampled, view):
    report = view(sampled.folder / "report.html", "#rollouts")
    report.search("  holds   SHELF ")
    assert report.listed() == [name_of(row) for row in sampled.rows[4:8]]
    report.search('"holds shelf"')
    assert report.listed() == []


def test_a_new_order_starts_at_the_top(sampled, view):
    report = view(sampled.folder / "report.html", address_of(sampled.rows[-1]))
    report.page.wait_for_function("() => document.querySelector('.list').scrollTop > 0")
    report.choose("Order", "longest")
    assert report.page.locator(".list").evaluate("list => list.scrollTop") == 0


@pytest.mark.parametrize("window", [{}, PHONE])
@pytest.mark.parametrize("tab", ["tree", "rewards"])
def test_a_link_lands_on_its_rollout_and_back_returns(sampled, searched, view, tab, window):
    done = searched if tab == "tree" else sampled
    report = view(done.folder / "report.html", f"#{tab}?search=unsaid", **window)
    link = report.page.locator("main a").last
    link.scroll_into_view_if_needed()
    words, scrolled = link.inner_text(), report.page.evaluate("scrollY")
    link.click()
    assert words.partition(":")[0].lower() in report.opened().lower()
    assert report.opened() in report.listed() and report.is_in_window("article h2")
    report.page.go_back()
    report.page.wait_for_function(f"() => scrollY === {scrolled}")

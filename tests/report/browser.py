"""Opens a page in Debian's Chromium, as a file."""

from decimal import ROUND_HALF_UP, Decimal
from urllib.parse import urlencode


class Report:
    def __init__(self, page, path, address=""):
        self.page = page
        self.faults = []
        page.set_default_timeout(20_000)
        page.on("console", lambda message: self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("request", lambda request: self.note_request(request.url, path))
        page.goto(path.as_uri() + address)

    def note_request(self, url, path):
        if url.partition("#")[0] != path.as_uri():
            self.faults.append(f"a request for {url}")

    def tabs(self):
        return self.page.locator("nav a").all_inner_texts()

    def show(self, tab):
        self.page.locator("nav").get_by_text(tab, exact=True).click()
        self.wait_for(tab)

    def wait_for(self, tab):
        self.page.locator("nav [aria-current]").get_by_text(tab, exact=True).wait_for()

    def choose(self, menu, choice):
        self.page.locator(f"select[aria-label='{menu}']").select_option(label=choice)

    def search(self, words):
        self.page.get_by_label("Search").fill(words)

    def text(self, selector="main"):
        return self.page.locator(selector).inner_text()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def tiles(self):
        titles = self.texts(".tiles .card > span:first-child")
        return dict(zip(titles, self.texts(".tiles strong"), strict=True))

    def table(self, title):
        """The rows of the card with this title, as lists of texts."""
        heading = self.page.get_by_role("heading", name=title, exact=True)
        rows = self.page.locator("section.card", has=heading).locator("tbody tr")
        return [row.locator("td").all_text_contents() for row in rows.all()]

    def table_after(self, title):
        """The rows of the table below this heading of the open rollout."""
        rows = self.page.locator(f'article h3:text-is("{title}") + div tbody tr')
        return [row.locator("td").all_text_contents() for row in rows.all()]

    def choices(self):
        """What each menu and the search box hold, by their labels."""
        return self.page.locator("select, input").evaluate_all(
            "all => Object.fromEntries(all.map(one => [one.ariaLabel, one.value]))"
        )

    def opened(self):
        return self.page.locator("article h2").text_content()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def focused(self):
        return self.page.evaluate(
            "document.activeElement.ariaLabel ?? document.activeElement.textContent"
        )

    def is_in_window(self, selector):
        top = self.page.locator(selector).bounding_box()["y"]
        return 0 <= top < self.page.viewport_size["height"]

    def listed(self):
        """The names of the rollouts in the list."""
        return self.page.locator(".list .headline").evaluate_all(
            "lines => lines.map(line => line.firstChild.textContent)"
        )

    def open(self, row):
        self.page.locator(".list button").nth(self.listed().index(name_of(row))).click()

    def painted_charts(self):
        return self.page.locator("canvas").evaluate_all(
            """all => all.filter(canvas => canvas.getContext("2d")
                .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)).length"""
        )

    def is_wider_than_its_window(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")

    def assert_looks_whole(self):
        assert not self.is_wider_than_its_window(), self.page.url
        words = set(self.text("body").replace(",", " ").split())
        assert not {"NaN", "undefined", "null", "false"} & words, self.page.url

    def assert_every_tab_fits_a_phone(self):
        self.page.set_viewport_size({"width": 390, "height": 800})
        for tab in self.tabs():
            self.show(tab)
            self.page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            self.assert_looks_whole()


def name_of(row):
    return f"Problem {row['id']}, sample {row['sample']}"


def address_of(row, **more):
    return "#rollouts?" + urlencode({"problem": row["id"], "sample": row["sample"]} | more)


def fixed(value, step):
    """JavaScript rounds a tie up, where Python's formats take the even digit."""
    return str(Decimal(value).quantize(Decimal(step), ROUND_HALF_UP))


def percent(share):
    return fixed(100 * share, "0.1") + "%"


def decimal(value):
    return fixed(value, "0.001")

"""Debian's Chromium, with a page that notes everything that a page of oomcast's must never do."""

import contextlib
import shutil

from harness import HANG_TIMEOUT
from playwright.sync_api import expect, sync_playwright

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
expect.set_options(timeout=HANG_TIMEOUT * 1000)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "the tests of pages need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


class Tab:
    def __init__(self, context):
        self.page = context.new_page()
        self.page.set_default_timeout(HANG_TIMEOUT * 1000)
        self.complaints = []
        self.requests = []
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        self.page.on("dialog", lambda dialog: (self.complaints.append("a dialog"), dialog.dismiss()))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def open(self, place):
        address = place if isinstance(place, str) else place.as_uri()
        self.origin = address.partition("?")[0]
        self.page.goto(address)
        return self.page

    def assert_well_behaved(self):
        assert self.complaints == []
        assert [url for url in self.requests if not url.startswith(self.origin)] == []
        assert self.page.locator("img").count() == 0

    def chart(self, name):
        return self.page.locator(f'[data-chart="{name}"]')

    def plotted(self, name):
        """The rows that the chart was drawn from: a time, and a value for each line."""
        expect(self.chart(name).locator("canvas").first).to_be_attached()
        return self.chart(name).evaluate(
            """({ graph }) => Array.from({ length: graph.numRows() }, (_, row) =>
                 Array.from({ length: graph.numColumns() }, (_, column) => graph.getValue(row, column)))"""
        )

    def shown_time(self, name):
        return self.chart(name).evaluate("({ graph }) => graph.xAxisRange()")

    def is_painted(self, name, time, size):
        """Whether anything but a grid line is on the canvas within two pixels of a point."""
        return self.chart(name).evaluate(
            """({ graph }, point) => {
                 const [x, y] = graph.toDomCoords(...point);
                 const patch = new OffscreenCanvas(5, 5).getContext("2d");
                 patch.drawImage(graph.graphDiv.querySelector("canvas"), Math.round(2 - x), Math.round(2 - y));
                 const { data } = patch.getImageData(0, 0, 5, 5);
                 return data.some((red, at) => at % 4 === 0 && data[at + 3] > 30 && Math.abs(red - data[at + 2]) > 60);
               }""",
            [time, size],
        )

import os
import shutil
from importlib.util import find_spec

import polars as pl
from report_readers import CATEGORIES, NAMES, awkward_book

import fastcard as fc

LONG_NAME = "NumberOfTimesPastDue" * 6
OVERFLOWING = """() => {
    const edge = document.querySelector('main').getBoundingClientRect().right;
    return [...document.querySelectorAll('main table, main svg, main p, main td')]
        .filter(part => part.getBoundingClientRect().right > edge
            || (part.matches('td') && part.scrollWidth > part.clientWidth))
        .map(part => part.textContent.slice(0, 60));
}"""


def test_the_page_loads_nothing_fits_and_keeps_text_as_text(tmp_path, unavailable):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium and find_spec("playwright")):
        unavailable("this needs Chromium and the systems extra")
    from playwright.sync_api import sync_playwright

    train, test, later = (awkward_book(seed=seed).rename({"z": LONG_NAME}) for seed in range(3))
    card = fc.fit(train, "bad", selection=None)
    title, out = "</title><script>document.title = 'ran'</script>", tmp_path / "report.html"
    fc.report(card, test, out, out_of_time=later.with_columns(kind=pl.lit("<u>new</u>")), title=title, gain=1, loss=4)

    requests, complaints = [], []
    flags = ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0)
        page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(out.as_uri())

        assert (requests, complaints) == ([out.as_uri()], [])
        assert page.title() == title
        assert page.locator("script, img, u, td b, iframe").count() == 0
        text = page.inner_text("main")
        assert [word for word in (*NAMES, *CATEGORIES, LONG_NAME, "<u>new</u>") if word not in text] == []
        assert {"<img src=x>", "年龄"} <= set(page.locator("svg text").all_text_contents())
        assert page.locator(".findings li").first.bounding_box()["y"] < 450
        assert page.evaluate(OVERFLOWING) == []

        page.set_viewport_size({"width": 420, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == 420
        page.set_viewport_size({"width": 695, "height": 900})  # A4, less its margins
        page.emulate_media(media="print")
        assert page.evaluate(OVERFLOWING) == []
        browser.close()

"""The three pages on a desk, on a phone and in print. No study is run."""

import pytest
from support.aligning import audit, margins, score
from support.pages import study_with, write_report

LONG = "a_name_with_no_spaces_" * 4
OPEN_ALL = "document.querySelectorAll('details').forEach(part => part.open = true)"


@pytest.fixture(scope="module")
def pages(tmp_path_factory, annotations):
    folder, population = (
        tmp_path_factory.mktemp("pages"),
        margins(gender={"female": 0.7, "male": 0.3}),
    )
    mean = annotations.groupby("item")["rude"].transform("mean")
    rows = annotations.assign(**{LONG: mean, f"{LONG}too": annotations["gender"] + LONG})
    audit(rows, population, label="rude", by=[f"{LONG}too"], margin=3, out=folder / "audit")
    score(rows, population, label="rude", score=[LONG], by="gender", out=folder / "score")
    datasets = {LONG: {}, f"{LONG}weighted": {"adjust": "weight"}}
    study = study_with(tasks=[LONG], models=[LONG, "linear"], datasets=datasets)
    report = write_report(folder, study, dict(zip(datasets, [-0.1, 0.01], strict=True)), [LONG])
    return {name: folder / f"{name}/{name}.html" for name in ("audit", "score")} | {
        "report": report
    }


@pytest.fixture(params=["audit", "score", "report"])
def page(request, pages, browser):
    page = browser.new_page(offline=True)
    page.goto(pages[request.param].as_uri())
    yield page
    page.close()


def test_on_a_phone_the_page_does_not_scroll_sideways_and_its_picture_is_whole(page):
    page.set_viewport_size({"width": 400, "height": 800})
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert 360 <= page.locator("img").first.bounding_box()["width"] <= 400


def test_on_a_desk_the_picture_is_on_the_first_screen_and_every_table_fits(page):
    page.set_viewport_size({"width": 1100, "height": 800})
    page.evaluate(OPEN_ALL)
    picture = page.locator("img").first.bounding_box()
    assert picture["y"] + picture["height"] <= 800
    widths = "[...document.querySelectorAll('table')].map(table => table.offsetWidth)"
    assert max(page.evaluate(widths)) <= page.evaluate("document.body.clientWidth - 32")


def test_folded_parts_are_open_in_print(page):
    are_shown = "[...document.querySelectorAll('table')].every(table => table.checkVisibility())"
    assert not page.evaluate(are_shown)
    page.emulate_media(media="print")
    assert page.evaluate(are_shown)

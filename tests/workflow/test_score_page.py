import pytest
from support.aligning import margins, score


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_opens_with_the_answer_and_needs_no_network(annotations, browser, width, tmp_path):
    name = "<script>alert(1)</script>"
    rows = annotations.assign(**{name: annotations.groupby("item")["sarcastic"].transform("mean")})
    population = margins(gender={"female": 0.7, "male": 0.3})
    score(rows, population, score=[name], label="rude", out=tmp_path)
    page, requests = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "score.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 3
    answer = page.locator(".answer")
    assert answer.bounding_box()["y"] < 300
    assert f"(Brier score) of {name} is" in answer.inner_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="scores.csv").click()
    assert download.value.path().read_bytes() == (tmp_path / "scores.csv").read_bytes()
    content = page.content()
    assert not [text for text in {*rows["text"], *rows["annotator"]} if text in content]
    page.close()

"""The trial's page in a browser. `opened` fails on any console error or network request."""

from dataclasses import replace

import pytest
from support.browser import opened

import brachia as br

MARKER, MUSCLE = "<b>x</b>", "</script><i>%{y} $a$ &amp;"


@pytest.fixture(scope="module")
def page(arm, recording, browser, tmp_path_factory):
    model = replace(
        arm,
        name="<u>arm</u>",
        markers=(replace(arm.markers[0], name=MARKER), *arm.markers[1:]),
        forces=(replace(arm.forces[0], name=MUSCLE.replace("/", "")), *arm.forces[1:]),
    )
    markers = replace(recording.markers, names=model.marker_names)
    report = br.run_trial(model, markers).plot()
    path = tmp_path_factory.mktemp("page") / "report.html"
    replace(report, title=MUSCLE).write(path)
    with opened(browser, path) as page:
        yield page


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def test_every_figure_is_drawn(page):
    assert page.locator(".plot:has(.scatterlayer .trace)").count() == 6


def test_play_moves_the_arm_until_it_is_paused(page):
    before, time = picture(page), page.inner_text("output")
    page.click(".play")
    page.wait_for_function("time => document.querySelector('output').value != time", arg=time)
    assert picture(page) != before
    page.click(".play")
    paused = picture(page)
    page.wait_for_timeout(150)
    assert picture(page) == paused


def test_scrubbing_and_dragging_change_the_view(page):
    page.fill("input[type=range]", "0")
    start = picture(page)
    page.fill("input[type=range]", "25")
    later = picture(page)
    assert page.inner_text("output") == "0.50 s"
    canvas = page.locator("canvas")
    canvas.drag_to(canvas, source_position={"x": 9, "y": 9}, target_position={"x": 99, "y": 9})
    assert len({start, later, picture(page)}) == 3


def test_names_stay_text_in_prose_legends_titles_and_hovers(page):
    assert page.locator("b, u, i:not(.key i)").count() == 0
    assert page.inner_text("h1") == MUSCLE
    assert MARKER in page.locator(".legendtext").all_text_contents()
    assert MUSCLE.replace("/", "") in page.locator(".annotation-text").all_text_contents()
    errors = page.locator(".plot").last
    errors.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 50}])")
    assert errors.locator(".hovertext .name").text_content() == MARKER


def test_a_notebook_shows_the_same_page(trial, browser, tmp_path):
    (tmp_path / "notebook.html").write_text(trial.tracking.plot()._repr_html_(), encoding="utf-8")
    tab = browser.new_page(offline=True)
    tab.goto((tmp_path / "notebook.html").as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator("body.drawn").wait_for(timeout=120_000)
    assert frame.locator(".plot:has(.trace)").count() == 4

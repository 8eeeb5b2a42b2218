"""The trial's page in a browser. `opened` fails on any console error or network request."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.browser import opened

import brachia as br
from brachia.analysis.drawing.animation import animation
from brachia.model import Frame, GeometryPath, PathPoint
from brachia.report import Page, Section
from brachia.report.parts.scene import moving_arm

MARKER, MUSCLE = "<b>x</b>", "</script><i>%{y} $a$ &amp;"
ALONG_A_ROW = """() => {
  const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
  const [left, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
  return Array.from({ length: 160 }, (_, k) => {
    const x = 1.5 * left - 80 + k, at = { clientX: box.x + x, clientY: box.y + y };
    canvas.dispatchEvent(new PointerEvent("pointermove", at));
    const [red, , blue] = canvas.getContext("2d").getImageData(2 * x, 2 * y, 1, 1).data;
    return [red, blue, document.querySelector(".pointed").textContent];
  });
}"""


def upright(x, z):
    return GeometryPath(tuple(PathPoint(f"p{y}", Frame(), (x, y, z)) for y in (0.0, 0.3)))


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
    """Once it has come to rest, and been drawn finely."""
    page.wait_for_function("() => (c => c.width > c.clientWidth)(document.querySelector('canvas'))")
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def drag(page):
    canvas = page.locator("canvas")
    canvas.drag_to(canvas, source_position={"x": 9, "y": 9}, target_position={"x": 99, "y": 9})
    return picture(page)


def test_every_figure_is_drawn(page):
    assert (
        page.locator(".plot:has(.scatterlayer .trace)").count()
        == page.locator(".plot").count()
        == 10
    )


def test_play_moves_the_arm_until_it_is_paused(page):
    before, time = picture(page), page.inner_text("output")
    page.click(".play")
    page.wait_for_function("time => document.querySelector('output').value != time", arg=time)
    page.click(".play")
    paused = page.inner_text("output")
    assert picture(page) != before
    assert page.inner_text("output") == paused


def test_turning_panning_and_the_named_views_differ_and_reset_undoes_them(page):
    start, turned = picture(page), drag(page)
    page.keyboard.down("Shift")
    pictures = [start, turned, drag(page)]
    page.keyboard.up("Shift")
    for view in ("Front", "Top", "Reset"):
        page.get_by_role("button", name=view, exact=True).click()
        pictures.append(picture(page))
    assert len(set(pictures)) == 5
    assert pictures[-1] == start


def test_the_figures_mark_the_time_of_the_view(page):
    page.fill("input[type=range]", "25")
    assert page.inner_text("output") == "0.50 s"
    panel = page.locator(".panel").first
    box, line = panel.bounding_box(), panel.locator(".now").bounding_box()
    assert (line["x"] - box["x"]) / box["width"] == pytest.approx(0.5 / 2, abs=0.01)
    page.locator(".plot").first.evaluate(
        "plot => plot.emit('plotly_click', {points: [{x: 1.5, xaxis: plot._fullLayout.xaxis}]})"
    )
    assert page.inner_text("output") == "1.50 s"


def test_pointing_names_the_nearest_muscle(browser, tmp_path):
    """From the right, two upright muscles lie side by side, and a third is behind the first."""
    places = {"back": (0.0, 0.05), "front": (0.014, 0.05), "hidden": (0.0, 0.0)}
    arm = br.load_model("arm")
    muscles = [
        replace(arm.muscles[0], name=name, path=upright(x, z)) for name, (x, z) in places.items()
    ]
    model, time = replace(arm, forces=tuple(muscles)), np.array([0.0, 1.0])
    states = br.Table(time, model.state_names, np.zeros((2, len(model.state_names))))
    levels = br.Table(time, tuple(places), [[0.0, 1.0, 0.5]] * 2)
    scene = moving_arm(replace(animation(model, states), surfaces=[]), levels)
    Page("", sections=[Section("", [scene])]).write(tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html") as page:
        page.get_by_role("button", name="Right").click()
        picture(page)
        row = page.evaluate(ALONG_A_ROW)
    named = {"back": [], "front": []}
    for red, blue, name in row:
        if abs(red - blue) > 20:
            named["front" if red > blue else "back"].append(name)
    assert all(len(names) > 5 for names in named.values())
    assert set(named["back"]) == {"back: activation 0.00"}
    assert set(named["front"]) == {"front: activation 1.00"}


def test_a_panel_is_enlarged_alone_and_saved_under_its_name(page):
    page.get_by_title("Enlarge r_elbow_flex Angle").click()
    page.wait_for_selector("dialog .trace")
    assert page.locator("dialog .scatterlayer .trace").count() == 2
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as SVG").click()
    assert saved.value.suggested_filename.endswith("-r_elbow_flex-Angle.svg")
    page.get_by_role("button", name="Close").click()


def test_names_stay_text_in_prose_legends_titles_and_hovers(page):
    assert page.locator("b, u, i").count() == 0
    assert page.inner_text("h1") == MUSCLE
    assert MARKER in page.locator(".legendtext").all_text_contents()
    assert MUSCLE.replace("/", "") in page.locator(".annotation-text").all_text_contents()
    errors = page.locator(".plot").last
    errors.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 50}])")
    assert errors.locator(".hovertext .name").text_content() == MARKER
    assert re.fullmatch(
        r"Marker error: [.\d]+ mmTime: 0.5 s", errors.locator(".nums").text_content()
    )


def test_a_files_name_keeps_its_case_and_unset_settings_are_left_out():
    notes, settings = ["reach.trc has a gap", "a gap was filled."], {"mass": None, "lock": []}
    summary = {"notes": notes, "settings": settings | {"start": 0.0}, "versions": {"brachia": "1"}}
    text = Page("", summary=summary).html(library="plotly.js")
    assert re.findall("<li>(.*?)</li>", text) == ["reach.trc has a gap.", "A gap was filled."]
    assert re.findall("<dt>(.*?)</dt>", text) == ["start", "brachia"]


def test_a_notebook_shows_the_same_page(trial, browser, tmp_path):
    (tmp_path / "notebook.html").write_text(trial.tracking.plot()._repr_html_(), encoding="utf-8")
    tab = browser.new_page(offline=True)
    tab.goto((tmp_path / "notebook.html").as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator("body.drawn").wait_for(timeout=120_000)
    assert frame.locator(".plot:has(.trace)").count() == 4

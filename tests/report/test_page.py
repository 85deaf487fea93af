import os
import re
import shutil

import pytest

from mlbench.report.axes import axis, score_axis
from mlbench.report.charts import Looks, pareto_charts
from mlbench.report.render import render
from mlbench.report.text import plain
from mlbench.results.rows import rows
from tests.report.browser import Browser
from tests.results.made import add

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="70" height="9"><script>top.ran=1</script></svg>'
FIRST_TABLE = "#part-1 > .scroll:first-of-type"


@pytest.fixture(scope="module")
def browser(full, tmp_path_factory):
    """The page of the full folder, opened from a folder that holds nothing else."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    (full.root / "figures").mkdir()
    (full.root / "figures" / "pareto.svg").write_text(SVG)
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(render(full.records(), full, "html"), encoding="utf-8")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    try:
        browser.open(path)
        yield browser
    finally:
        browser.close()


def test_the_page_needs_no_other_file_and_logs_no_error(browser):
    urls = [event["request"]["url"] for event in browser.said("Network.requestWillBeSent")]
    assert [url.rpartition("/")[2] for url in urls if not url.startswith("data:")] == ["report.html"]
    assert browser.said("Runtime.exceptionThrown") + browser.said("Log.entryAdded") == []
    assert browser.value("document.querySelector('#figures img').naturalWidth") == 70


def test_a_class_named_script_is_text(browser, hostile):
    assert browser.texts(".matrix th[scope=row]")[:3] == [
        "</td><img src=x onerror='window.ran=1'>",
        "<script>",
        "plain",
    ]
    assert browser.texts("td").count(plain(hostile)) == 2
    assert browser.texts("pre") == [f"{plain(hostile)}\nsecond line"]
    assert browser.value("[document.scripts.length, document.images.length, 'ran' in window]") == [
        1,
        1,
        False,
    ]


def test_a_click_sorts_by_value_over_the_whole_table(browser):
    column = browser.texts(f"{FIRST_TABLE} thead th").index("Train") + 1
    ascending = ["250 ms", "†1.00 s", "2.00 s", "12.0 s", "30.0 s", "100 s"]
    for expected in (ascending, ascending[::-1]):
        browser.point(f"{FIRST_TABLE} thead th:nth-child({column})", click=True)
        assert browser.texts(f"{FIRST_TABLE} td:nth-child({column})") == expected
    browser.point(f"{FIRST_TABLE} thead th", click=True)
    assert browser.texts(f"{FIRST_TABLE} td:first-child")[3:] == ["artmap_gradient_voting‡", "kmeans", "svm"]


def test_pointing_at_a_mark_shows_its_details(browser):
    browser.point(".pareto .mark[aria-label^=kmeans]")
    assert browser.value("tip.hidden") is False
    assert browser.texts("#tip")[0].startswith(
        "kmeans\nAccuracy: 59.00% (49.15–68.18)\nTraining time: 30.0 s"
    )
    browser.point("h1")
    assert browser.value("tip.hidden") is True


def test_the_page_has_its_curves_matrices_and_method(browser):
    assert browser.texts(".curves figcaption") == [
        "artmap_euclidean: accuracy against rho",
        "artmap_euclidean: categories against rho",
        "artmap_euclidean: training time against rho",
        "Accuracy against classes learned",
        "Accuracy against rows per class",
    ]
    assert browser.texts(".matrix td")[:9] == ["32", "·", "1", "1", "33", "·", "·", "·", "33"]
    assert "Some CPU, 2 threads, hardware=auto" in browser.texts("#method dd")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_is_no_wider_than_the_screen(browser, width):
    browser.call(
        "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
    )
    assert browser.value("document.documentElement.scrollWidth") <= width


def test_the_front_is_marked_and_times_are_charted_by_machine(store):
    add(store, "quick", range(20), train_seconds=0.1)
    add(store, "beaten", range(20), train_seconds=5.0)
    add(store, "good", range(1), train_seconds=9.0)
    add(store, "elsewhere", train_seconds=0.01, threads=64)
    (group,) = rows(store.records(), store)
    here, there, *_, size = pareto_charts(group, Looks(group.rows))
    quick, beaten, good = here.marks
    assert [mark.faint for mark in here.marks] == [False, True, False]
    assert quick.x < beaten.x < good.x
    assert quick.y == beaten.y > good.y
    assert (len(there.marks), len(size.marks)) == (1, 4)


def test_many_classes_get_their_commonest_mistakes(store):
    add(store, wrong=[7, 57, 9], labels=[f"c{i:02}" for i in range(50)])
    page = render(store.records(), store, "html")
    assert re.findall(r'<td>(c\d+)</td><td>(c\d+)</td><td class="n">(\d)', page) == [
        ("c07", "c08", "2"),
        ("c09", "c10", "1"),
    ]


@pytest.mark.parametrize(
    "values", [[0], [1], [0, 1], [0.5, 0.993], [0.9691, 0.9692], [0, 1e-6, 0.9], [0.5, 0.5]]
)
def test_an_axis_holds_its_values_and_has_ticks(values):
    for each in (
        axis("", values, str),
        *(score_axis(values, m, n) for m in ("accuracy", "brier") for n in (0, 1000)),
    ):
        assert 1 <= len(each.ticks) <= 7
        assert all(0 < each.place(value) < 1 for value in values)
        assert all(-1e-9 <= each.place(tick) <= 1 + 1e-9 for tick, _ in each.ticks)

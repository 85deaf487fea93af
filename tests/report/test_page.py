import os
import re
import shutil
from dataclasses import replace

import pytest

from mlbench.report.axes import axis, score_axis
from mlbench.report.charts import Looks, pareto_charts, style
from mlbench.report.render import render
from mlbench.report.text import plain
from mlbench.results.rows import rows
from tests.report.browser import Browser
from tests.results.made import add
from tests.results.test_metrics import drawn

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
        "kmeans\nAccuracy: 59.00% (49.16–68.17)\nTraining time: 30.0 s"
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


def emulate(browser, width=1280, media="screen", scheme="light"):
    browser.call(
        "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
    )
    browser.call(
        "Emulation.setEmulatedMedia",
        media=media,
        features=[{"name": "prefers-color-scheme", "value": scheme}],
    )


def boxes(browser, selector):
    return browser.value(
        f"[...document.querySelectorAll({selector!r})].map(e => e.getBoundingClientRect().toJSON())"
    )


def test_the_page_opens_with_the_verdict_and_explains_itself(browser):
    assert "The best model is artmap_gradient_voting, with accuracy 98.00%" in browser.texts("p")[0]
    task = dict(zip(browser.texts("#part-1 .task dt"), browser.texts("#part-1 .task dd"), strict=True))
    assert task["Predicted"].startswith("“kind”: ")
    assert (task["Left out"], task["Seed"]) == ("serial (an ID)", "0-2")
    columns = set(browser.texts(f"{FIRST_TABLE} thead th")) - {"Model", "Settings"}
    assert columns <= set(browser.texts("#terms dt"))
    assert "mlbench run -m model=kmeans dataset=data seed=0,1,2" in browser.texts("#part-1 code")
    assert browser.texts(".matrices .note")[0].endswith("” taken for “plain”, 1 of 33 times.")
    assert browser.texts(".matrix .axis")[:2] == ["Predicted class", "True class"]


def test_no_two_rows_share_a_mark(browser):
    keys = browser.value("[...document.querySelectorAll('#part-1 > .legend path')].map(e => e.outerHTML)")
    assert len(set(keys)) == len(browser.texts(f"{FIRST_TABLE} tbody tr")) == 6
    assert len(set(map(style, range(40)))) == 40


def test_on_a_phone_names_stay_in_sight_and_settings_keep_their_width(browser):
    emulate(browser, 390)
    browser.value("document.querySelectorAll('details').forEach(e => e.open = true)")
    browser.value(f"document.querySelector({FIRST_TABLE!r}).scrollLeft = 400")
    assert all(
        0 <= box["left"] < box["right"] < 200 for box in boxes(browser, f"{FIRST_TABLE} td:first-child")
    )
    assert min(box["width"] for box in boxes(browser, "dd, .recipe p, code")) > 150
    assert browser.value("document.documentElement.scrollWidth") <= 390


def test_in_print_no_column_is_cut_off(browser):
    emulate(browser, 700, "print")
    assert max(box["right"] for box in boxes(browser, "table, code, svg")) <= 700


@pytest.mark.parametrize(("scheme", "paper"), [("light", 255), ("dark", 21)])
def test_text_stands_out_in_both_schemes(browser, scheme, paper):
    def red(selector, what):
        return int(
            re.findall(
                r"\d+", browser.value(f"getComputedStyle(document.querySelector({selector!r})).{what}")
            )[0]
        )

    emulate(browser, scheme=scheme)
    assert red("body", "backgroundColor") == paper
    inks = [red("td", "color"), red(".note", "color"), red("nav a", "color"), red(".chart text", "fill")]
    assert min(abs(ink - paper) for ink in inks) > 140


def test_the_keyboard_sorts_best_first_and_dismisses_the_tooltip(browser):
    emulate(browser)
    browser.call("Emulation.setFocusEmulationEnabled", enabled=True)
    browser.value(f"document.querySelector('{FIRST_TABLE} th:nth-child(3) button').focus()")
    browser.press("Enter", 13, text="\r")
    assert browser.texts(f"{FIRST_TABLE} td:nth-child(3)")[::5] == ["*98.00%", "59.00%"]
    for leave in (
        lambda: browser.press("Escape", 27),
        lambda: browser.value("document.activeElement.blur()"),
    ):
        browser.value("document.querySelector('.mark').focus()")
        browser.press("Tab", 9)
        assert browser.value("[tip.hidden, tip.textContent == document.activeElement.ariaLabel]") == [
            False,
            True,
        ]
        leave()
        assert browser.value("tip.hidden") is True


def test_a_loss_is_charted_with_the_best_at_the_top(store):
    good = drawn([0, 1])
    add(store, "timid", said=replace(good, probabilities=0.5 + (good.probabilities - 0.5) / 100))
    add(store, "good", said=good, metric="log_loss")
    (group,) = rows(store.records(), store)
    first, second = next(pareto_charts(group, Looks(group))).marks
    assert (first.tip[:4], first.y < second.y, first.faint, second.faint) == ("good", True, False, True)


def test_the_front_is_marked_and_times_are_charted_by_machine(store):
    add(store, "quick", range(20), train_seconds=0.1)
    add(store, "beaten", range(20), train_seconds=5.0)
    add(store, "good", range(1), train_seconds=9.0)
    add(store, "elsewhere", train_seconds=0.01, threads=64)
    (group,) = rows(store.records(), store)
    here, there, *_, size = pareto_charts(group, Looks(group))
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

import csv
import html
import io
import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from scipy import stats

from mlbench.report import layout, numbers
from mlbench.report.document import Column, Table
from mlbench.report.render import render
from mlbench.report.terminal import print_report
from mlbench.report.text import latex, markdown, plain
from tests.results.made import add

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def shown(store, format="table", sort=None):
    return render(store.records(), store, format, sort)


def words(store, sort=None):
    return " ".join(shown(store, sort=sort).split())


@pytest.mark.parametrize(
    "expected",
    [
        "Model Accuracy Params Train Test Epochs Online Explainable",
        "artmap_euclidean *97.00% 1,000 12.0 s 500 ms 1 yes no rho=0.905 91.55–98.97",
        "artmap_euclidean 80.00% 1,000 250 ms",
        "svm *96.00% 1,000 †1.00 s †500 ms",
        "kmeans 59.00% 1,000 30.0 s 500 ms 1 unknown unknown 49.16–68.17 ±1.00 (3)",
        "─ artmap_gradient_voting *98.00%",
        "Model Quantity Ours Published Difference",
        "accuracy 97.00% 96.90% +0.10 pt categories 905 1,000 -95 train_seconds 12.0 s 19.0 s -7.00 s",
        "svm tune=true C=10 †12.3 s",
        "classes without centroid: [5] (2 of 3 runs), none (1 of 3 runs)",
        "cnn skipped needs images mlp timeout no result after 60 s",
        "mlp 33.00% 87.50% 200 µs",
        "mlp 100.00% 50.00% 33.00%",
        "bayes 41.00% ±3.10 78.00% ±1.20 Not run at 100 per class for bayes: too few",
    ],
)
def test_the_table_shows(full, expected):
    assert expected in words(full)


def test_the_table_fits_80_columns_and_keeps_new_models_apart(full):
    text = shown(full)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert text.index("kmeans") < text.index("Beyond the studies") < text.index("artmap_gradient_voting")
    assert "beta" not in text


def test_a_wide_terminal_gets_a_line_for_each_row(full, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "160")
    print_report(full.records(), full)
    assert re.search(r"artmap_euclidean +rho=0.5 +80.00% +71.12–86.66 .* yes +no\n", capsys.readouterr().out)


def test_a_terminal_shows_markup_and_escape_codes_as_text(full, monkeypatch, capsys, hostile):
    monkeypatch.setenv("COLUMNS", "250")
    print_report(full.records(), full)
    out = capsys.readouterr().out
    assert "\x1b[31m" not in out
    assert hostile.replace("\x1b", "\\x1b") in out


def test_a_terminal_without_unicode_gets_a_table_too(full, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    print_report(full.records(), full)
    assert b"97.00%" in out.buffer.getvalue()


def test_a_spread_over_seed_pairs_is_shown(store):
    spread = {"pairs": 100, "mean": 0.41, "sd": 0.16, "min": 0.03, "max": 0.65}
    add(store, details={"disagreement": 0.5, "disagreement_spread": spread, "disagreement_grid_points": 256})
    expected = "50.00%; disagreement spread: 41.00% ± 16.00% (3.00% to 65.00%) over 100 pairs of seeds; "
    assert f"{expected}disagreement grid points: 256" in words(store)


def test_the_column_that_ranks_is_shown(store):
    add(store, macro_f1=0.4321)
    assert "43.21%" not in words(store)
    assert "43.21%" in words(store, "macro_f1")


def test_a_ranking_by_time_has_a_part_for_each_machine(store):
    add(store, "a")
    add(store, "b", hardware="single", threads=1)
    assert re.search(
        "2 threads, hardware=auto ─+ a .* 1 thread, hardware=single ─+ b", words(store, "test_seconds")
    )


def test_rows_without_sound_predictions_are_not_marked_and_the_table_says_why(store):
    for model in ("a", "b"):
        add(store, model)
    (store.folder(add(store, "c").id) / "predictions.json").write_text("{")
    assert "c 100.00%" in words(store)
    assert re.search("lack of predictions: c. .*is damaged", words(store))


CELL = st.text("ab 語é", max_size=40)


@quick
@given(
    st.lists(st.tuples(CELL, CELL, CELL, *[st.integers(0, 10**8).map(str)] * 6), min_size=1),
    st.integers(40, 99),
)
def test_a_layout_fits_its_width_and_loses_nothing(cells, width):
    columns = [Column("T", False), Column("T", False, True), Column("T", False), *[Column("N")] * 6]
    lines = [line for line, _ in layout.lines(Table("", columns, [list(row) for row in cells]), width)]
    assert max(map(cell_len, lines)) <= width
    assert not Counter("".join(map("".join, cells)).replace(" ", "")) - Counter("".join(lines))
    assert {number for row in cells for number in row[3:]} <= set(" ".join(lines).split())


def test_markdown_parses_to_tables_that_hold_the_text(full, hostile):
    page = MARKDOWN.render(shown(full, "markdown"))
    assert "<script>" not in page
    cells = [html.unescape(cell) for cell in re.findall("<td[^>]*>(.*)</td>", page)]
    assert cells[:4] == ["artmap_euclidean", "rho=0.5", "80.00%", "71.12–86.66"]
    assert {"*97.00%", plain(hostile), "<strong>Beyond the studies</strong>"} <= set(cells)


@quick
@given(st.text("a1_*`[]()<>&|\\~!#;$ ", min_size=1).map(str.strip))
def test_any_text_survives_a_markdown_cell(text):
    (cell,) = re.findall("<th>(.*)</th>", MARKDOWN.render(f"| {markdown(text)} |\n|-|"))
    assert "<" not in cell
    assert html.unescape(cell) == text


def test_latex_is_escaped_and_its_rows_are_whole(full):
    assert latex("a_b 5% $x$ \\input{f} [1] ~#&^") == (
        r"a\_b 5\% \$x\$ \textbackslash{}input\{f\} {[}1{]} \textasciitilde{}\#\&\textasciicircum{}"
    )
    text = shown(full, "latex")
    assert text.isascii()
    assert r"artmap\_euclidean & rho=0.905 & {*}97.00\% & 91.55--98.97" in text
    for spec, body in re.findall(r"\\begin{tabular}{(.*?)}\n(.*?)\\end{tabular}", text, re.DOTALL):
        lines = [line for line in body.splitlines() if line.endswith(r"\\") and "multicolumn" not in line]
        assert {len(re.split(r"(?<!\\)&", line)) for line in lines} == {len(re.sub("{.*?}", "", spec))}


def test_plain_text_is_one_harmless_line():
    assert plain("é\x1b]0;x\x07\r\n\x9b\u202e\ud800") == "é\\x1b]0;x\\x07 \\x9b\\u202e\\ud800"


def test_csv_has_a_line_for_each_row_with_unrounded_numbers(full):
    lines = list(csv.DictReader(io.StringIO(shown(full, "csv"))))
    assert len(lines) == 11
    (published,) = (line for line in lines if line["published.accuracy"])
    assert (published["settings"], published["details.categories"]) == ("rho=0.905", "905")
    assert float(published["difference.accuracy"]) == pytest.approx(0.001)
    assert float(published["accuracy_low"]) == pytest.approx(
        stats.binomtest(97, 100).proportion_ci(0.95, "wilson").low
    )
    (kmeans,) = (line for line in lines if line["model"] == "kmeans")
    assert [kmeans[name] for name in ("runs", "distinct_test_rows", "tied_with_best")] == [
        "3",
        "100",
        "False",
    ]


def test_csv_holds_no_formula(store):
    add(store, "=1+1", dataset="@a", status="failed", error="+x", details={"=y": 1})
    assert not [
        cell
        for line in csv.reader(io.StringIO(shown(store, "csv")))
        for cell in line
        if cell[:1] in ("=", "@", "+")
    ]


def test_json_lists_the_latest_records_as_stored(store):
    add(store, "a")
    kept = [add(store, "a", wrong=[0]), add(store, "a", wrong=[1], seed=1), add(store, "b")]
    stored = [json.loads((store.folder(record.id) / "result.json").read_text()) for record in kept]
    assert json.loads(shown(store, "json")) == stored
    assert json.loads(shown(store, "json", "accuracy"))[0] == stored[2]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (numbers.percent, 0.999_996, "99.99%"),
        (numbers.percent, 1, "100.00%"),
        (numbers.points, -1e-9, "+0.00 pt"),
        (numbers.count, 9_999, "9,999"),
        (numbers.count, 999_600, "1.00M"),
        (numbers.count, 15_426_768, "15.4M"),
        (numbers.seconds, 0.000_999_7, "1.00 ms"),
        (numbers.seconds, 0.999_7, "1.00 s"),
        (numbers.seconds, 99.96, "100 s"),
        (numbers.seconds, 4321, "4,321 s"),
        (numbers.seconds, None, "–"),
    ],
)
def test_numbers_round_across_their_units(show, value, text):
    assert show(value) == text


def test_a_difference_agrees_with_the_figures_beside_it(store):
    add(
        store,
        accuracy=0.97394,
        details={"categories": 249.5},
        published={"accuracy": 0.974, "categories": 250},
    )
    assert "97.39% 97.40% -0.01 pt categories 250 250 0" in words(store)


def test_a_divergent_point_is_shown_with_both_paths(store):
    paths = [
        [{"feature": 1, "threshold": 0.8, "below": True}],
        [{"feature": 0, "threshold": 5.45, "below": False}, {"feature": 1, "threshold": 1.75, "below": True}],
    ]
    point = {"values": [6.146, 0.654], "features": ["long", "wide"], "labels": ["a", "b"], "paths": paths}
    add(store, "tree", details={"divergent_point": point})
    for seed in (3, 4):
        add(store, "forest", seed=seed, details={"divergent_point": {"values": [seed], "labels": [0, 1]}})
    add(store, "other", details={"divergent_point": {"values": ["x"], "labels": [0, 1]}})
    assert words(store).endswith(
        "tree long = 6.146, wide = 0.654 1: a wide ≤ 0.8 2: b long > 5.45, then wide ≤ 1.75 "
        "forest seed=3 x0 = 3 1: 0 2: 1"
    )
    assert shown(store, "latex").isascii()

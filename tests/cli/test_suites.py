from pathlib import Path

import pytest
from PIL import Image

import mlbench
from mlbench.config.plan import plan_command
from mlbench.schema import UserError

pytestmark = pytest.mark.usefixtures("in_process")


def table(path, header="size,kind", row="{x},{y}"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = [row.format(x=i % 2 + i / 100, y="ab"[i % 2]) for i in range(40)]
    Path(path).write_text("\n".join([header, *rows, ""]))


def cases(*arguments):
    return [job.case for job in plan_command(list(arguments)).jobs]


def test_a_folder_runs_five_folds_of_each_table_and_ends_with_a_ranking(cli, records):
    table("my tables/birds.csv"), table("my tables/fish.tsv", "size\tkind", "{x}\t{y}")
    Path("my tables/README.md").write_text("Two tables."), Path("my tables/.DS_Store").write_text("")
    run = "run", "suite=my tables/", "model=baseline,tree", "resume=true"
    status, out, err = cli(*run)
    assert status == 0 and "README.md" in err and "DS_Store" not in err and "elo" in out.lower()
    assert [(r.suite, r.dataset, r.model, r.fold) for r in records()] == [
        ("my tables", name, model, fold)
        for name in ("birds", "fish")
        for model in ("baseline", "tree")
        for fold in range(5)
    ]
    assert "20 of 20" in cli(*run)[2] and len(records()) == 20


def test_an_unreadable_table_fails_in_plain_sight(cli, records):
    table("tables/good.csv"), Path("tables/bad.parquet").write_text("not Parquet")
    status, out, err = cli("run", "suite=tables", "model=baseline", "dataset.folds=2")
    assert status == 1 and "bad cannot be used" in err and "bad" in out
    assert [(r.dataset, r.status) for r in records()] == [("bad", "failed")] * 2 + [("good", "ok")] * 2


def test_a_list_gives_each_its_own_name_and_options(cli):
    table("study/data/a (1).csv", "kind,size", "{y},{x}"), table("study/b.csv"), table("study/later.csv")
    Path("study/list.yaml").write_text(
        "- {name: birds, path: data/a (1).csv, target: kind, folds: 2}\n"
        "- {path: b.csv, test_path: later.csv}\n- iris\n- {id: 31, folds: null}\n"
    )
    found = cases("suite=study/list.yaml", "model=tree", "dataset.header=true")
    assert [case.dataset.name for case in found] == ["birds"] * 2 + ["b"] + ["iris"] * 5 + ["openml_31"]
    assert [case.dataset.params.get("target") for case in found[1:4]] == ["kind", -1, None]
    assert found[0].dataset.params["header"] and {case.suite for case in found} == {"list"}


def test_tables_with_one_stem_keep_their_endings(cli):
    table("tables/a.csv"), table("tables/a.txt"), table("tables/b.1.csv")
    assert {case.dataset.name for case in cases("suite=tables")} == {"a.csv", "a.txt", "b.1"}


def test_a_folder_of_pictures_is_a_data_set_too(cli):
    for number in range(20):
        Path(f"mixed/shades/{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), number % 2 * 200 + number).save(f"mixed/shades/{number % 2}/{number}.png")
    table("mixed/birds.csv")
    results = mlbench.run("tree", overrides={"suite": "mixed", "dataset.folds": 2})
    assert [(r.dataset, r.accuracy) for r in results.records] == [("birds", 1)] * 2 + [("shades", 1)] * 2


def test_cc18_has_72_data_sets():
    assert len({case.dataset.params["id"] for case in cases("suite=cc18", "dataset.folds=null")}) == 72


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", "suite=cc81", "Did you mean cc18?"),
        ("", "suite=a.csv", "dataset=file"),
        ("", "suite=empty", "no tables"),
        ("a: 1", "suite=s.yaml", "must be a list"),
        ("- [", "suite=s.yaml", "not valid YAML"),
        ("- {target: kind}", "suite=s.yaml", "entry 1 needs"),
        ("- a.csv\n- a.csv", "suite=s.yaml", "two data sets named a"),
        ("- gone.csv", "suite=s.yaml", "gone.csv"),
        ("- {path: a.csv, traget: kind}", "suite=s.yaml", "Did you mean dataset.target?"),
        ("- a.csv", "suite=s.yaml dataset.fold=2", "Did you mean dataset.folds?"),
        ("- a.csv", "suite=s.yaml dataset=iris", "cannot be set too"),
    ],
)
def test_slips_are_refused(cli, text, arguments, message):
    table("a.csv"), Path("s.yaml").write_text(text), Path("empty").mkdir()
    with pytest.raises(UserError) as refusal:
        cases(*arguments.split())
    assert message in str(refusal.value)

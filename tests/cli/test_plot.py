import sys
from itertools import product
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from mlbench.figures.catalogue import FIGURES
from mlbench.report.palette import PALETTE
from mlbench.results.store import Store
from tests.results.made import add

pytestmark = pytest.mark.usefixtures("in_process")
SHORT = (
    "model.backbone=cnn_fast",
    "model.min_steps=5",
    "protocol.draws=2",
    "protocol.shots=[1,2]",
    "hardware=single",
)


def test_all_draws_every_figure_in_an_empty_folder(cli, tmp_path):
    pytest.importorskip("torch")
    status, out, err = cli(
        "plot", "all", "-o", "out", "dataset.train_size=60", "dataset.test_size=30", *SHORT
    )
    assert (status, "Skipped" in err) == (0, False)
    assert out.split() == [
        f"out/{name}.{'gif' if entry.animated else 'png'}" for name, entry in FIGURES.items()
    ]
    for path in out.split():
        with Image.open(path) as image:
            pixels = np.asarray(image.convert("L"))
        assert np.mean(pixels < 250) > 0.01, path
        assert min(pixels[[0, -1]].min(), pixels[:, [0, -1]].min()) > 250, f"{path} is clipped"
    with Image.open("out/hypersphere.gif") as film:
        assert film.n_frames == 60
        shades = {to_hex(np.divide(rgb, 255)) for _, rgb in film.convert("RGB").getcolors()}
        assert {shade.lower() for shade in PALETTE} | {"#ffffff"} <= shades
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "results"]


def test_all_skips_what_does_not_apply_and_says_why(cli, tmp_path, monkeypatch):
    some = {name: FIGURES[name] for name in ("boundaries", "prototypes", "confusion")}
    monkeypatch.setattr("mlbench.cli.plot.FIGURES", some)
    status, out, err = cli("plot", "all", "dataset=iris", "model=bayes", "--format", "pdf")
    assert (status, out.split()) == (0, ["results/figures/confusion.pdf"])
    assert (tmp_path / out.strip()).read_bytes().startswith(b"%PDF")
    assert "Skipped boundaries: it needs two features, and the data has 4" in err
    assert "Skipped prototypes: it needs images" in err


def test_a_saved_model_is_not_trained_again_and_gives_the_same_picture(cli, tmp_path):
    cli("run", "model=bayes", "dataset=circle_in_square", "save_model=true")
    assert cli("plot", "boundaries", "model=bayes", "-o", "a.svg")[::2] == (0, "")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        cli("plot", "-o", "b.SVG", "model=bayes", "boundaries")
    assert len(Store("results").records()) == 1
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.SVG").read_bytes()


@pytest.mark.parametrize("figure", ["boundaries", "confusion", "constrained_mds"])
def test_users_text_is_drawn_as_text(cli, tmp_path, figure):
    labels = [r"$\nosuch{$", "_hidden", "<b>--\x1b[1m"]
    rows = [f"{i % 3 + i / 50},{i * 7 % 11},{labels[i % 3]}\n" for i in range(45)]
    (tmp_path / "$_$.csv").write_text("cost $^$,$b,kind\n" + "".join(rows))
    data = "dataset=file", "dataset.path=$_$.csv", "dataset.target=kind"
    assert cli("plot", figure, "model=tree", *data, "-o", "f.svg")[0] == 0
    drawing = (tmp_path / "f.svg").read_text()
    assert ElementTree.fromstring(drawing).tag.endswith("svg")
    assert all(label in drawing for label in labels[:2])


def test_without_torch_a_network_is_left_out_or_refused(cli, monkeypatch):
    class NoTorch:  # None in sys.modules would trip SciPy, which looks there for tensors
        def find_spec(self, name, *rest):
            if name == "torch":
                raise ModuleNotFoundError("No module named 'torch'", name=name)

    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoTorch(), *sys.meta_path])
    monkeypatch.delitem(sys.modules, "mlbench.models.mlp", raising=False)
    monkeypatch.delattr("mlbench.models.mlp", raising=False)
    status, _, err = cli("plot", "creases")
    assert (status, "[torch]" in err) == (2, True)
    status, _, err = cli("plot", "boundaries", "model=tree,mlp")
    assert (status, "Left out mlp" in err) == (0, True), err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("paretto", "Did you mean pareto?"),
        ("dataset=iris", "name one figure"),
        ("trees -o trees.jpg", "must end in .png or .svg or .pdf"),
        ("trees --format gif", "not animated"),
        ("trees --format svg -o trees.png", "must end in .svg"),
        ("all -o all.png", "takes a folder"),
        ("trees --centre 3", "only to constrained_mds"),
        ("constrained_mds dataset=iris --centre rose", "setosa, versicolor, virginica"),
        ("all model=artmap model.rhoo=1", "Did you mean model.rho?"),
        ("all dataset=file dataset.path=none.csv", "none.csv"),
        ("trees model.rho=1", "model.rho does not apply"),
        ("trees model=svm", "it shows tree, not model=svm"),
        ("trees model.max_depth=-1", "max_depth"),
        ("trees seed=1,2", "seed has several values"),
        ("relu model.hidden=100", "creases shows any number"),
        ("centroids features=gradient dataset.train_size=9", "features=gradient"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, tmp_path, arguments, cause):
    status, _, err = cli("plot", *arguments.split())
    assert status == 2
    assert cause in err
    assert not list(tmp_path.iterdir())


def test_a_suite_or_one_of_its_data_sets_chooses_among_the_records(cli, tmp_path):
    for (suite, dataset), model in product(
        [("tables", "loans"), ("tables", "seeds"), ("more", "soil")], "ab"
    ):
        add(Store("results"), model, dataset=dataset, suite=suite)

    def drawn(*arguments):
        assert cli("plot", *arguments, "-o", "f.svg")[::2] == (0, "")
        return (tmp_path / "f.svg").read_text()

    assert "Confusion matrices on loans" in drawn("confusion", "dataset=loans")
    assert "macro F1 over 2 data sets" in drawn(
        "critical_difference", "suite=tables/", "--metric", "macro_f1"
    )
    assert "only of loans, seeds and soil" in cli("plot", "confusion", "dataset=loan")[2]
    assert "dataset.path=FILE" in cli("plot", "embedding", "dataset=loans")[2]
    assert "write results_dir=results" in cli("plot", "confusion", "results")[2]
    assert len(Store("results").records()) == 6

import pytest

from mlbench.results.store import Store
from tests.results.made import add

HOSTILE = "<script>window.ran=1</script> [bold]a|b[/bold] \x1b[31m *x* `y` $z$ 5% \\input{f} &amp;"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A folder with one of everything that a report shows."""
    store = Store(tmp_path_factory.mktemp("full"))
    labels = ("<script>", "</td><img src=x onerror='window.ran=1'>", "plain")
    traits = {"online": True, "explainable": False, "labels": labels}
    traits["data_facts"] = {"target": "kind", "left_out": {"serial": "an ID"}}
    for rho, wrong, seconds in ((0.905, 3, 12.0), (0.5, 20, 0.25), (0.8, 5, 2.0)):
        published = {"accuracy": 0.969, "categories": 1000, "train_seconds": 19} if rho == 0.905 else {}
        own = {"params": {"rho": rho, "beta": 1.0}, "details": {"categories": round(rho * 1000)}}
        add(
            store,
            "artmap_euclidean",
            range(wrong),
            train_seconds=seconds,
            published=published,
            **own,
            **traits,
        )
    tuning = {"chosen": {"C": 10}, "seconds": 12.34, "scores": []}
    add(store, "svm", range(4), tune=True, details={"tuning": tuning}, shared_machine=True, **traits)
    for seed, lost in enumerate(([5], [5], [])):
        details = {"classes_without_centroid": lost}
        add(store, "kmeans", range(40 + seed), seed=seed, details=details, train_seconds=30.0, labels=labels)
    add(store, "artmap_gradient_voting", range(2), beyond_studies=True, train_seconds=100.0, **traits)
    add(store, "cnn", status="skipped", error="needs images")
    add(store, "mlp", status="timeout", error="no result after 60 s")
    add(store, HOSTILE, status="failed", error=f"{HOSTILE}\nsecond line")
    steps = {"accuracy_by_step": [1.0, 0.5, 0.33], "forgetting": 0.875, "learn_one_ms": 0.2}
    add(store, "mlp", range(67), protocol="class_incremental", details=steps)
    shots = {
        "shots": [1, 10],
        "accuracy_by_shots": [0.41, 0.78],
        "spread_by_shots": [0.031, 0.012],
        "draws": 5,
    }
    add(
        store, "bayes", range(22), protocol="few_shot", details=shots | {"shots_left_out": {"100": "too few"}}
    )
    return store

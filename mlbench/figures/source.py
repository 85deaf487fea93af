"""Where a figure gets its data and models: its own choices, overruled by what the user typed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sklearn.pipeline import Pipeline

from mlbench.datasets.load import load
from mlbench.models.common.wrappers import unwrap
from mlbench.report.text import listed
from mlbench.results.naming import data_name
from mlbench.results.store import Store
from mlbench.runner.fitted import fitted, recorded
from mlbench.runner.job import Job
from mlbench.runner.supervisor import Watcher
from mlbench.schema import Case, Dataset, Result, Unsupported, UserError

OWN_RUNS = "plot"  # the `experiment` of a case that is run only to be drawn
T = TypeVar("T")


class Fitted(NamedTuple):
    pipeline: Pipeline
    data: Dataset
    result: Result

    @property
    def model(self) -> Any:
        return unwrap(self.pipeline[-1])


@dataclass
class Source:
    """``typed`` maps each key that the user set to its overrides; only the model's keys have several.

    ``lenient`` lets a setting pass that none of a figure's models has, as when all figures are drawn.
    ``selection`` holds the ``suite`` or ``dataset`` of the records to draw, where no config has that name.
    """

    typed: dict[str, list[str]]
    compose: Callable[[list[str]], Case]
    results_dir: Path
    say: Callable[[str], None]
    running: Callable[[str], AbstractContextManager[Watcher]]
    experiment: str | None = None
    centre: str | None = None
    lenient: bool = False
    selection: dict[str, str] = field(default_factory=dict)
    _loaded: dict[str, Dataset] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return self._base("mnist").seed

    @property
    def metric(self) -> str | None:
        """The metric that the user asked for, if any."""
        return self._base("mnist").metric if "metric" in self.typed else None

    def datasets(self, *usual: str) -> Sequence[str]:
        """The ``usual`` data sets, or just one if the user has chosen which."""
        return usual[:1] if "dataset" in self.typed else usual

    def data(self, usual: str) -> tuple[str, Dataset]:
        """The name and rows of the user's data set, or else of the ``usual`` one."""
        self._require_own_data()
        case = self._base(usual)
        if (name := case_data(case)) not in self._loaded:
            self._loaded[name] = load(case.dataset, seed=case.seed, fold=case.fold, evaluate=case.evaluate)
        return name, self._loaded[name]

    def cases(
        self, dataset: str, recipes: Sequence[str], *, any_model: bool = False, protocol: str | None = None
    ) -> list[Case]:
        """The cases for ``recipes`` such as ``"artmap rho=0.95"``.

        Models that the user names take their place: with ``any_model`` as they are, and otherwise with the
        settings of each recipe for that kind of model. A setting applies to the cases that have it.
        """
        wanted = [[f"model={m}", *(f"model.{s}" for s in rest)] for m, *rest in map(str.split, recipes)]
        if "model" in self.typed:
            wanted = [[m] for m in self.typed["model"]] if any_model else self._recast(dataset, wanted)
        forced = [f"protocol={protocol}"] if protocol else []
        cases, used = [], set()
        for recipe in wanted:
            base = self._base(dataset, *recipe, *forced)
            keys = [key for key in self.typed if _is_setting(key) and _has(base, key, self.typed[key][0])]
            used |= set(keys)
            for settings in product(*(self.typed[key] for key in keys)):
                if (case := self._base(dataset, *recipe, *forced, *settings)) not in cases:
                    cases.append(case)
        unused = [key for key in self.typed if _is_setting(key) and key not in used]
        if unused and not self.lenient:
            names = ", ".join(dict.fromkeys(case.model.name for case in cases))
            raise UserError(f"{unused[0]} does not apply to the cases that this figure draws ({names})")
        return cases

    def case(self, dataset: str, recipe: str, *, any_model: bool = False) -> Case:
        """As ``cases``, for a figure of one model."""
        case, *others = self.cases(dataset, [recipe], any_model=any_model)
        if others:
            raise Unsupported("it shows one model at a time")
        return case

    def fitted(self, case: Case) -> Fitted:
        """The saved model of ``case``, which is trained first if the folder has none."""
        return Fitted(*self._obtain(fitted, replace(case, save_model=True, refit=False)))

    def recorded(self, case: Case) -> Result:
        """The record of ``case``, which is run first if the folder has none."""
        return self._obtain(recorded, case)

    def records(self) -> list[Result]:
        """The user's own records that ``selection`` leaves."""
        records = [record for record in Store(self.results_dir).records() if record.experiment != OWN_RUNS]
        for key, name in self.selection.items():
            known = dict.fromkeys(getattr(record, key) for record in records if record.suite)
            if not (records := [record for record in records if getattr(record, key) == name]):
                raise UserError(
                    f"{self.results_dir} has no records of {key}={name}"
                    + (f", only of {listed(list(known))}" if known else "; `mlbench list` names the choices")
                )
        return records

    def _require_own_data(self) -> None:
        if self.selection:
            self.records()  # a misspelt name is the likelier cause
            raise Unsupported(
                "a suite's records are not enough for it: name one table, dataset=file dataset.path=FILE"
            )

    def _obtain(self, get: Callable[..., T], case: Case) -> T:
        self._require_own_data()
        case = replace(case, experiment=OWN_RUNS)
        if Job.of(case, self.results_dir).finished():
            return get(case, self.results_dir)
        with self.running(f"{case.model.name} on {case_data(case)}") as watcher:
            return get(case, self.results_dir, watcher)

    def fit_all(self, cases: list[Case]) -> list[Fitted]:
        """Those of the models that can run here, if any can."""
        fits, reasons = [], []
        for case in cases:
            try:
                fits.append(self.fitted(case))
            except Unsupported as reason:
                reasons.append(str(reason))
        if not fits:
            raise Unsupported(reasons[0])
        for words in reasons:
            self.say(f"Left out {words}")
        return fits

    def _base(self, dataset: str, *last: str) -> Case:
        shared = [values[0] for key, values in self.typed.items() if key != "model" and not _is_setting(key)]
        return self.compose([f"dataset={dataset}", *shared, *last])

    def _recast(self, dataset: str, wanted: list[list[str]]) -> list[list[str]]:
        def kind(choice: str) -> str:
            return self._base(dataset, choice).model.target

        recast = [
            [m, *rest] for m in self.typed["model"] for usual, *rest in wanted if kind(usual) == kind(m)
        ]
        if not recast:
            names = " or ".join(dict.fromkeys(usual.removeprefix("model=") for usual, *_ in wanted))
            raise Unsupported(f"it shows {names}, not {' or '.join(self.typed['model'])}")
        return recast


def case_data(case: Case) -> str:
    """``data_name`` for a case that has no record yet."""
    return data_name(Result("", "ok", case.dataset.name, case.model.name, dataset_params=case.dataset.params))


def on_own_columns(*cases: Case) -> None:
    """Refuse models that work on computed features, for a figure that draws them in the data's own space."""
    for case in cases:
        if case.features:
            raise Unsupported(
                f"it shows models of the data's own columns, not of features={case.features.name}"
            )


def _is_setting(key: str) -> bool:
    return key.startswith(("model.", "protocol."))


def _has(case: Case, key: str, override: str) -> bool:
    group, name, *_ = key.split(".")
    return override.startswith("+") or name == "meta" or name in getattr(case, group).params

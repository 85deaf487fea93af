"""A case that is ready to run: its identity, where its record goes, and whether it has one already."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from mlbench.datasets.identity import source_hash
from mlbench.results.store import Store
from mlbench.runner import provenance
from mlbench.schema import Case, Result

MODEL_FILE = "model.mlbench"
LOG_FILE = "log.txt"
NOT_SAVED = "model_not_saved"  # the key in a record's details that says why


@dataclass(frozen=True)
class Job:
    """``config`` is stored beside the record. ``typed`` names the settings that its row always shows."""

    case: Case
    results_dir: Path
    config: dict[str, Any]
    resume: bool
    typed: tuple[str, ...]
    source_hash: str
    identity: str

    @classmethod
    def of(
        cls,
        case: Case,
        results_dir: Path,
        config: dict[str, Any] | None = None,
        resume: bool = False,
        typed: tuple[str, ...] = (),
    ) -> Self:
        source = source_hash(case.dataset)
        identity = provenance.identity(case, source)
        return cls(
            case, Path(results_dir).absolute(), config or asdict(case), resume, typed, source, identity
        )

    @property
    def store(self) -> Store:
        return Store(self.results_dir)

    @property
    def threads(self) -> int:
        return self.case.hardware.threads or provenance.usable_cpus()

    def finished(self) -> Result | None:
        """The latest record of this case, unless it failed or lacks something that is asked for now."""
        case = self.case
        for record in reversed(self.store.find(self.identity)):
            if record.status == "skipped":
                return None if record.details.get("missing") else record
            if record.status != "ok":
                return None
            has_model = not case.save_model or (self.store.folder(record.id) / MODEL_FILE).exists()
            if has_model and not (case.train_accuracy and record.train_accuracy is None):
                return replace(record, experiment=case.experiment, published=case.published)
        return None

    def blank_record(self, id: str) -> Result:
        """All that is known before the case runs. It counts as failed until it says otherwise."""
        case = self.case
        tuned = case.meta.grid if case.tune else {}
        meta = {"scaling": case.meta.scaling} | ({"grid": tuned} if tuned else {})
        return Result(
            id=id,
            status="failed",
            identity=self.identity,
            experiment=case.experiment,
            dataset=case.dataset.name,
            dataset_params=case.dataset.params,
            source_hash=self.source_hash,
            model=case.model.name,
            params={key: value for key, value in case.model.params.items() if key not in tuned},
            features=case.features.name if case.features else None,
            feature_params=case.features.params if case.features else {},
            protocol=case.protocol.name,
            protocol_params=case.protocol.params,
            evaluate=case.evaluate,
            tune=case.tune,
            fold=case.fold,
            seed=case.seed,
            online=case.meta.online,
            explainable=case.meta.explainable,
            beyond_studies=case.meta.beyond_studies or case.features is not None,
            hardware=case.hardware.name,
            threads=self.threads,
            published=case.published,
            details={"meta": meta, "typed": list(self.typed)},
            environment=provenance.environment(),
        )

"""A case that is ready to run: its identity, where its record goes, and whether it has one already."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from mlbench.datasets.identity import source_hash
from mlbench.results.model_file import is_whole
from mlbench.results.store import Store
from mlbench.runner import provenance
from mlbench.schema import Case, Payload, Predictions, Result, UserError

MODEL_FILE = "model.mlbench"
LOG_FILE = "log.txt"
NOT_SAVED = "model_not_saved"  # the key in a record's details that says why


@dataclass(frozen=True)
class Job:
    """``config`` is stored beside the record. ``typed`` names the settings that its row always shows.

    ``origin`` goes into the record's environment: what a command needs beside ``config`` to run it again.
    """

    case: Case
    results_dir: Path
    config: dict[str, Any]
    resume: bool
    typed: tuple[str, ...]
    source_hash: str
    identity: str
    model_version: str | None
    origin: dict[str, Any]

    @classmethod
    def of(
        cls,
        case: Case,
        results_dir: Path,
        config: dict[str, Any] | None = None,
        resume: bool = False,
        typed: tuple[str, ...] = (),
        origin: dict[str, Any] | None = None,
    ) -> Self:
        source = source_hash(case.dataset)
        identity = provenance.identity(case, source)
        version = provenance.outside_version(case.model, case.features)
        folder = Path(results_dir).absolute()
        return cls(
            case, folder, config or asdict(case), resume, typed, source, identity, version, origin or {}
        )

    def check_code(self) -> None:
        """For a process that imports the model later than the sweep began, or on another machine."""
        if provenance.outside_version(self.case.model, self.case.features) != self.model_version:
            raise UserError("the model's code is not what it was when the sweep began: run it again")

    def without_data(self) -> Self:
        """For a worker that needs no copy of a DataFrame which was given as the data set."""
        data = self.case.dataset
        if not data.payload:
            return self
        stand_in = replace(data, payload=Payload(b"", data.payload.digest))
        return replace(self, case=replace(self.case, dataset=stand_in))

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
            has_model = not case.save_model or is_whole(self.store.folder(record.id) / MODEL_FILE)
            if has_model and not (case.train_accuracy and record.train_accuracy is None):
                return replace(record, experiment=case.experiment, suite=case.suite, published=case.published)
        return None

    def blank_record(self, id: str) -> Result:
        """All that is known before the case runs. It counts as failed until it says otherwise."""
        case = self.case
        tuned = case.meta.grid if case.tune else {}
        meta = {"scaling": case.meta.scaling} | ({"grid": tuned} if tuned else {})
        version = {"model_version": self.model_version} if self.model_version else {}
        return Result(
            id=id,
            status="failed",
            identity=self.identity,
            experiment=case.experiment,
            suite=case.suite,
            dataset=case.dataset.name,
            dataset_params=case.dataset.params,
            source_hash=self.source_hash,
            model=case.model.name,
            target_class=case.model.target,
            params={key: value for key, value in case.model.params.items() if key not in tuned},
            features=case.features.name if case.features else None,
            feature_params=case.features.params if case.features else {},
            protocol=case.protocol.name,
            protocol_params=case.protocol.params,
            evaluate=case.evaluate,
            tune=case.tune,
            calibrate=case.calibrate,
            refit=case.refit,
            metric=case.metric,
            positive=case.positive,
            fold=case.fold,
            seed=case.seed,
            online=case.meta.online,
            explainable=case.meta.explainable,
            beyond_studies=case.meta.beyond_studies or case.features is not None,
            hardware=case.hardware.name,
            threads=self.threads,
            published=case.published,
            details={"meta": meta, "typed": list(self.typed)},
            environment=provenance.environment() | version | self.origin,
        )

    def save(self, record: Result, predictions: Predictions | None) -> None:
        log = self.store.folder(record.id) / LOG_FILE
        try:
            if log.exists() and not log.stat().st_size:
                log.unlink()
            self.store.save(record, predictions, self.config)
        except OSError as error:
            cause = error.strerror or error
            raise UserError(f"a record cannot be written in {self.results_dir}: {cause}") from error

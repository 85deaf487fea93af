import numpy as np
import pytest

from mlbench.config.compose import compose_case
from mlbench.runner.fitted import fitted
from mlbench.runner.trial import predict
from mlbench.schema import Unsupported

pytestmark = pytest.mark.usefixtures("in_process")


def test_a_saved_model_is_reused_and_gives_its_records_accuracy(cli, records):
    cli("run", "model=bayes", "dataset=iris", "save_model=true", "train_accuracy=true", "timeout=60")
    pipeline, data, record = fitted(*compose_case(["model=bayes", "dataset=iris"]))
    assert [saved.id for saved in records()] == [record.id]
    assert np.mean(pipeline.predict(data.X_test) == data.y_test) == record.accuracy


def test_a_record_without_a_model_or_of_another_case_is_not_enough(cli, records):
    cli("run", "model=bayes", "dataset=iris")
    cli("run", "model=bayes", "dataset=iris", "seed=1", "save_model=true")
    _, _, record = fitted(*compose_case(["model=bayes", "dataset=iris"]))
    assert record.id == records()[2].id


def test_a_model_that_cannot_be_saved_keeps_its_measurements(cli, toys, records):
    status, _, err = cli("run", *toys, "save_model=true")
    assert status == 1 and "not saved" in err
    assert records()[0].status == "ok" and records()[0].accuracy > 0.5
    pipeline, data, record = fitted(*compose_case(toys[2:], toys[1]))
    assert np.mean(predict(pipeline, data.X_test) == data.y_test) == record.accuracy == records()[0].accuracy


def test_a_skipped_case_says_why(cli):
    with pytest.raises(Unsupported, match="image"):
        fitted(*compose_case(["model=bayes", "dataset=iris", "features=gradient"]))


def test_refitting_to_save_a_model_takes_nothing_from_the_report(cli, in_process, records):
    arguments = ["model=bayes", "dataset=iris", "model.regularization=0.5"]
    cli("run", *arguments, "train_accuracy=true")
    fitted(*compose_case(arguments))
    first, second = records()
    assert second.train_accuracy == first.train_accuracy > 0.5
    assert "regularization=0.5" in cli("report")[1]

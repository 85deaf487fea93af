"""The image models' YAML files, through the command line, on a little of MNIST."""

import pytest

LITTLE = ["dataset=mnist", "dataset.train_size=1000", "dataset.test_size=500", "hardware=single"]


def test_gradient_features_lift_artmap_above_pixels(cli, in_process, records):
    assert cli("run", "-m", "model=artmap,artmap_gradient,artmap_gradient_voting", *LITTLE)[0] == 0
    accuracy = {record.model: record.accuracy for record in records()}
    assert accuracy["artmap"] < 0.9
    assert min(accuracy["artmap_gradient"], accuracy["artmap_gradient_voting"]) > 0.96


def test_artmap_gradient_learns_class_by_class(cli, in_process, records):
    assert cli("run", "model=artmap_gradient", "protocol=class_incremental", *LITTLE)[0] == 0
    assert records()[0].accuracy > 0.96


def test_the_attribution_networks_record(cli, in_process, records):
    pytest.importorskip("torch")
    assert cli("run", "model=cnn_dan", "model.backbone=cnn_fast", *LITTLE)[0] == 0
    (record,) = records()
    assert record.accuracy > 0.93
    assert record.details["self_retrieval"] > 0.99
    assert record.details["nearest_1_percent"] > 0.3  # of about 100 rows, the nearest one or two
    assert record.details["cnn_seconds"] + record.details["attribution_seconds"] < record.train_seconds

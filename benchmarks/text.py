"""Free text with no download: the SMS spam messages, and the time to turn them into vectors."""

from collections.abc import Iterator

import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import mlbench
from benchmarks.timing import Ratio, Score, best_time, outside
from mlbench.models.common import text


def run() -> Iterator[Ratio | Score]:
    path = outside("sms_spam.csv")
    for model in ("logistic", "svm"):
        records = mlbench.run(model, path, "type", {"dataset.folds": 5, "tune": True}).records
        accuracy = 100 * sum(record.accuracy for record in records) / len(records)
        yield Score(f"SMS spam, {model}: % correct", accuracy, 98, note="five folds, tuned")

    messages = pd.read_csv(path)["text"].tolist()
    peer = make_pipeline(
        TfidfVectorizer(
            analyzer="char", ngram_range=(1, text.LONGEST), max_features=text.MAX_BUCKETS, sublinear_tf=True
        ),
        TruncatedSVD(text.WIDTH, n_iter=2, random_state=0),
    )
    ours, _ = best_time(lambda: text.fit_text(messages))
    theirs, _ = best_time(lambda: peer.fit_transform(messages))
    yield Ratio("SMS spam, messages to vectors", ours, "scikit-learn's TF-IDF and SVD", theirs, 2)

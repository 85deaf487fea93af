"""Fuzzy ARTMAP straight from the 1992 equations, with complement coding: what the core must equal."""

import numpy as np

EPSILON = 1e-10


class PlainARTMAP:
    """On rows already scaled to [0, top]. With whole numbers and beta = 1 every sum is exact."""

    def __init__(self, rho, alpha=1e-3, beta=1.0, match_tracking="MT+", epochs=1, top=1.0):
        self.rho, self.alpha, self.beta = rho, alpha, beta
        self.mode, self.epochs, self.top = match_tracking, epochs, top

    def code(self, x):
        return np.concatenate([x, self.top - x])

    def choices(self, coded):
        overlap = np.minimum(coded, self.w).sum(axis=1)
        return overlap / (self.alpha * self.top + self.w.sum(axis=1)), overlap / (self.top * len(coded) / 2)

    def search(self, coded, label):
        choice, match = self.choices(coded)
        rho = self.rho
        for j in np.argsort(-choice.round(14), kind="stable"):
            if not (match[j] > rho + 1e-13 if self.mode in ("MT0", "MT~") else match[j] >= rho - 1e-13):
                continue
            if self.labels[j] == label:
                return j
            if self.mode == "MT1":
                break
            lowered = max(match[j] - EPSILON, self.rho)
            rho = {"MT+": match[j] + EPSILON, "MT-": lowered, "MT0": match[j], "MT~": rho}[self.mode]
        return None

    def fit(self, X, y):
        X = np.asarray(X, float)
        self.w, self.labels, self.members = np.empty((0, 2 * X.shape[1])), [], []
        for _ in range(self.epochs):
            self.row_categories = []
            for x, label in zip(X, y, strict=True):
                coded = self.code(x)
                j = self.search(coded, label)
                if j is None:
                    j = len(self.labels)
                    self.w = np.vstack([self.w, coded])
                    self.labels.append(label)
                    self.members.append([])
                self.w[j] = self.beta * np.minimum(coded, self.w[j]) + (1 - self.beta) * self.w[j]
                self.members[j].append(x)
                self.row_categories.append(j)
        self.lower, self.upper = self.w[:, : X.shape[1]], self.top - self.w[:, X.shape[1] :]
        return self

    def best_categories(self, X, metric):
        means = np.array([np.mean(rows, axis=0) for rows in self.members])
        badness = {
            "choice": lambda x: -self.choices(self.code(x))[0].round(14),
            "manhattan": lambda x: np.abs(x - np.clip(x, self.lower, self.upper)).sum(axis=1),
            "euclidean": lambda x: ((x - (self.lower + self.upper) / 2) ** 2).sum(axis=1),
            "mean": lambda x: ((x - means) ** 2).sum(axis=1),
        }[metric]
        return np.array([np.argmin(badness(x)) for x in np.asarray(X, float)])

"""Streaming ARTMAP in plain NumPy, as docs/streams.md describes it."""

import numpy as np


def log2(x):
    mantissa, exponent = np.frexp(x)
    return exponent + np.floor((2 * mantissa - 2) * 2.0**40) / 2.0**40


def exp2(x):
    x = np.round(np.maximum(x, -1000) * 2.0**40) / 2.0**40
    return np.ldexp(1 + x - np.floor(x), np.floor(x).astype(int))


class RMSProp:
    def __init__(self, rate):
        self.rate, self.square = rate, 0.0

    def __call__(self, gradient, now):
        self.square += max(1 / now, 0.002) * (np.mean(gradient**2) - self.square)
        return self.rate * (1 + 4 / (1 + now / 300)) * gradient / np.sqrt(self.square + 1e-4)


class Memory:
    def __init__(self, width, capacity, voters, exponents):
        self.size, self.capacity, self.voters = 0, capacity, voters
        self.centres, self.labels = np.zeros((capacity, width)), np.zeros(capacity, int)
        self.learned_at, self.counts, self.agreed, self.judged = np.zeros((4, capacity))
        self.exponents, self.relevance, self.losses = np.array(exponents), np.zeros(width), np.zeros(2)
        self.step_exponents, self.step_relevance = RMSProp(0.01), RMSProp(0.015)

    def traits(self, now):
        trust = log2(self.agreed + 1) - log2(self.judged + 2)
        return np.array([log2(now - self.learned_at), log2(self.counts), trust])[:, : self.size]

    def vote(self, x, now, inverse):
        importance = exp2(self.relevance) * (inverse > 0)
        self.shares = importance / (importance.sum() or 1)
        gaps = self.shares * inverse * np.abs(x - self.centres[: self.size])
        distances, (age, count, trust) = 0.03 + gaps.sum(axis=1), self.traits(now)
        self.sharpness = exp2(self.exponents[0])
        terms = np.array([-self.sharpness * log2(distances), -age, count, trust])
        scores = np.array([1, *self.exponents[1:]]) @ terms
        ids = self.ids = np.argsort(-scores, kind="stable")[: self.voters]
        self.all_distances = distances
        self.gaps, self.distances, self.terms = gaps[ids], distances[ids], terms[:, ids]
        self.weights = exp2(scores[ids] - scores[ids[0]])
        self.weights /= self.weights.sum()

    def votes(self, n_classes):
        return np.bincount(self.labels[self.ids], self.weights, n_classes)

    def adapt(self, label, now, n_classes):
        votes = self.votes(n_classes)
        self.losses += np.array([0.1, 0.01]) * (np.sum((votes - np.eye(n_classes)[label]) ** 2) - self.losses)
        self.credit = self.weights * ((self.labels[self.ids] == label) - votes[label]) / (votes[label] + 0.02)
        step = self.step_exponents(self.terms @ self.credit * [0.7, 1, 1, 1], now)
        self.exponents = np.clip(self.exponents + step, [-1, 0, -2, 0], [5, 8, 2, 8])
        if (used := self.shares > 0).any():
            gradient = -(self.credit * self.sharpness / self.distances) @ self.gaps
            moved = self.relevance[used] + self.step_relevance(
                (gradient - gradient.sum() * self.shares)[used], now
            )
            self.relevance[used] = np.maximum((moved - moved.max()) * (1 - 1e-4), -9)

    def commit(self, slot, x, label, now):
        self.centres[slot], self.labels[slot], self.learned_at[slot] = x, label, now
        self.counts[slot], self.agreed[slot], self.judged[slot] = 1, 0, 0
        self.size = max(self.size, slot + 1)


class PlainStreaming:
    def __init__(self, width, n_classes, max_categories):
        short = min(max(max_categories // 8, 1), 128)
        self.short = Memory(width, short, 8, [2, 0.5, 0, 0])
        self.long = Memory(width, max_categories - short, 16, [2.0, 0, 0, 1])
        self.rows, self.seen = [], np.zeros(n_classes)
        self.log_scales, self.windows = np.zeros((2, width))
        self.gate, self.step_gate, self.smoothing, self.typical = np.array([1.0, 1, 0]), RMSProp(0.01), 0.5, 0

    def step(self, x, label):
        """The row's probabilities, before it is learned."""
        now = len(self.rows) + 1
        probabilities = self.vote_and_adapt(x, label, now) if self.rows else self.seen.copy()
        self.short.commit((now - 1) % self.short.capacity, x, label, now)
        self.learn_long_term(x, label, now)
        self.seen[label] = 1
        self.rows.append(x)
        if now % 128 == 0 or now in (2, 4, 8, 16, 32, 64):
            self.rescale(now)
        return probabilities

    def vote_and_adapt(self, x, label, now):
        n_classes, inverse = len(self.seen), (self.windows > 0) / exp2(self.log_scales)
        for memory in (self.short, self.long):
            memory.vote(x, now, inverse)
        inputs = np.append([4, 16] * (self.short.losses - self.long.losses), 1)
        share = 1 - 1 / (1 + exp2(np.clip(self.gate @ inputs, -30, 30)))
        by_long = self.long.votes(n_classes)
        votes = (1 - share) * self.short.votes(n_classes) + share * by_long
        even = self.smoothing / self.seen.sum()
        probabilities = (1 - self.smoothing) * votes + even * self.seen

        slope = share * (by_long[label] - votes[label]) / (votes[label] + 0.05)
        self.gate = np.clip(self.gate + self.step_gate(slope * inputs, now), [0, 0, -8], 8)
        posterior = even / (even + (1 - self.smoothing) * votes[label])
        self.smoothing += max(1 / (now + 1), 0.005) * (posterior - self.smoothing)
        self.smoothing = np.clip(self.smoothing, 1e-3, 0.9)
        for memory in (self.short, self.long):
            memory.adapt(label, now, n_classes)
        return probabilities

    def learn_long_term(self, x, label, now):
        memory, resonant = self.long, []
        if memory.size:
            reach = exp2(self.typical + 4)
            near, agrees = memory.distances <= reach, memory.labels[memory.ids] == label
            radius = min(1.01 * memory.weights @ memory.distances, reach)
            judged, ids = np.flatnonzero(memory.all_distances <= radius), memory.ids[near]
            memory.agreed[judged] = 0.88 * memory.agreed[judged] + 0.6 * (memory.labels[judged] == label)
            memory.judged[judged] = 0.88 * memory.judged[judged] + 0.6
            memory.centres[ids] += 0.15 * memory.credit[near, None] * (x - memory.centres[ids])
            resonant = memory.ids[:3][(near & agrees)[:3]]
            self.typical += max(1 / (now - 1), 0.01) * (log2(min(memory.distances[0], reach)) - self.typical)
        if memory.size < memory.capacity:
            memory.commit(memory.size, x, label, now)
        elif (trust := memory.traits(now)[2]).min() < -1.8:
            memory.commit(np.argmin(trust), x, label, now)
        elif len(resonant):
            best = resonant[0]
            memory.counts[best], memory.learned_at[best] = min(memory.counts[best] + 1, 50), now
            memory.centres[best] += (x - memory.centres[best]) / memory.counts[best]
        else:
            age, count, trust = memory.traits(now)
            memory.commit(np.argmin(trust + (count - age) / 4), x, label, now)

    def rescale(self, now):
        for feature, column in enumerate(np.array(self.rows[-128:]).T):
            deviations = np.abs(column - np.quantile(column, 0.5, method="higher"))
            if deviations.any():
                spread = np.quantile(deviations[deviations > 0], 0.8, method="lower")
                self.windows[feature] = 1 if now <= 128 else self.windows[feature] + 1
                rate = max(1 / self.windows[feature], 1 / 32)
                self.log_scales[feature] += rate * (log2(spread) - self.log_scales[feature])

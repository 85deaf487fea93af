"""The models that no other beats on both cost and accuracy."""

from collections.abc import Sequence


def front(costs: Sequence[float], accuracies: Sequence[float]) -> list[int]:
    """The positions of the front's points, cheapest first. Equal points stand or fall together."""
    kept: list[int] = []
    for i in sorted(range(len(costs)), key=lambda i: (costs[i], -accuracies[i])):
        last = kept[-1] if kept else i
        if accuracies[i] > accuracies[last] or (costs[i], accuracies[i]) == (costs[last], accuracies[last]):
            kept.append(i)
    return kept

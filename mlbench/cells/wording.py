"""Lists and counts for notes and error messages."""

from collections.abc import Iterable

MAX_ITEM_LENGTH = 60


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first ``most`` items, each cut to a readable length, and how many more there are."""
    texts = [str(item) for item in items]
    shown = [
        text if len(text) <= MAX_ITEM_LENGTH else f"{text[:MAX_ITEM_LENGTH]}..." for text in texts[:most]
    ]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

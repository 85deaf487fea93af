"""Messages for mistyped names."""

from collections.abc import Iterable
from difflib import get_close_matches

from mlbench.schema import UserError


def hint(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.55)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def unknown(kind: str, word: object, choices: Iterable[str], advice: str = "") -> UserError:
    choices = list(choices)
    listed = f" The choices are {', '.join(choices)}." if choices else ""
    return UserError(f"there is no {kind} '{word}'.{hint(word, choices)}{listed}{advice}")

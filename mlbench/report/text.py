"""Users' text, kept as text wherever it is written."""

import re
from collections.abc import Sequence

# Control codes, the marks that reverse the direction of writing, and halves of characters.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
# An underscore between letters or digits starts no emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # or a row's \\ would take them as its own
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "±": r"$\pm$",
        "≤": r"$\le$",
        "×": r"$\times$",
        "µ": r"$\mu$",
        "ρ": r"$\rho$",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "κ": r"$\kappa$",
        "‡": r"\ddag{}",
        "†": r"\dag{}",
    }
)


def plain(text: object) -> str:
    """One line that a terminal shows and does not obey. To pass it to rich, wrap it in ``rich.text.Text``."""
    line = str(text)
    if line.isprintable():
        return line
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", line))


def markdown(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", plain(text)).translate(_ENTITIES)


def latex(text: object) -> str:
    return plain(text).translate(_LATEX)


def listed(names: Sequence[str], last: str = "and", most: int = 8) -> str:
    """``a, b and c``. A long list ends in a count."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def lower(title: str) -> str:
    """A title as it stands within a sentence. Initials and Brier's name keep their capitals."""
    return title if title[:2].isupper() or title.startswith("Brier") else title[:1].lower() + title[1:]

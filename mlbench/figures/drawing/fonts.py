"""Finds installed fonts for the characters that matplotlib's own font lacks, or says which to install."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from mlbench.report.text import listed

MISSING = re.compile(r"Glyph (\d+) .* missing from")  # matplotlib's warning
CJK = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "BOPOMOFO", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH")


def lacking(warnings: Iterable[str]) -> set[str]:
    return {chr(int(match[1])) for words in warnings if (match := MISSING.match(words))}


def families_for(characters: set[str]) -> list[str]:
    """Few font families that between them have the characters. matplotlib's cached list may be stale."""
    covers, families = {}, []
    for path in sorted(font_manager.findSystemFonts()) if characters else ():
        with suppress(OSError, RuntimeError):  # a damaged font
            if (font := FT2Font(path)).scalable:
                held = {each for each in characters if font.get_char_index(ord(each))}
                covers[path] = (
                    font.family_name,
                    held,
                    ("Sans" in font.family_name, not font.style_flags.value),
                )
    while covers and characters:
        family, held, _ = max(covers.values(), key=lambda found: (len(found[1] & characters), found[2]))
        if not held & characters:
            break
        for path in (path for path, found in covers.items() if found[0] == family):
            font_manager.fontManager.addfont(path)
        families.append(family)
        characters = characters - held
    return families


def advice(characters: set[str]) -> str:
    def font(character: str) -> str:
        script = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
        if script in CJK:
            return "Noto Sans CJK (on Debian or Ubuntu, fonts-noto-cjk)"
        if unicodedata.category(character)[0] in "LM":
            return f"Noto Sans {script.title()} (on Debian or Ubuntu, fonts-noto-core)"
        return "Symbola (on Debian or Ubuntu, fonts-symbola)"

    some = " ".join(each if each.isprintable() else ascii(each) for each in sorted(characters)[:6])
    fonts = listed(sorted(set(map(font, characters))))
    return f"No installed font has characters such as {some}, so they are drawn as boxes. Install {fonts}."

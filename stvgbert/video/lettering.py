"""Text as a picture. Matplotlib shapes it, so joined and right-to-left scripts come out right."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, findSystemFonts, fontManager, get_font
from numpy.typing import NDArray

from stvgbert.console import say

BUNDLED_FONT = "DejaVu Sans"
REGULAR_WEIGHT = 400
LINE_HEIGHT = 1.4
MAX_LINES = 12
POINTS_PER_INCH = 72


def letter(text: str, width: int, size: int) -> NDArray[np.float64]:
    """(height, width, 1) of ink from 0 to 1: `text` wrapped, in letters `size` pixels high."""
    text = " ".join(text.split())
    font = FontProperties(family=_families(text), size=size)
    ruler = RendererAgg(1, 1, POINTS_PER_INCH)
    step = round(size * LINE_HEIGHT)

    def fits(line: str) -> bool:
        return ruler.get_text_width_height_descent(line, font, False)[0] < width

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `_families` has said so, once.
        lines = list(islice(_wrap(text, fits), MAX_LINES + 1))
        if len(lines) > MAX_LINES:
            lines[-1] = "…"
        canvas = RendererAgg(width, step * len(lines), POINTS_PER_INCH)
        for number, line in enumerate(lines):
            canvas.draw_text(canvas.new_gc(), 0, number * step + size, line, font, 0)
    return np.asarray(canvas.buffer_rgba())[..., 3:] / 255


def _wrap(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Break at spaces, or anywhere in a run that has none, such as a Chinese sentence."""
    line = ""
    for word in text.split(" "):
        if line and not fits(f"{line} {word}"):
            yield line
            line = ""
        if line or fits(word):
            line = f"{line} {word}".lstrip()
            continue
        for character in word:
            if line and not fits(line + character):
                yield line
                line = ""
            line += character
    yield line


def _families(text: str) -> list[str]:
    """The bundled font, then an installed one for each character that it lacks."""
    families = {character: _family_with(character) for character in text if character.isprintable()}
    if lacking := "".join(character for character, family in families.items() if not family):
        say(f"No installed font has {lacking!r}. Install one that does, such as a Noto font.")
    return list(dict.fromkeys([BUNDLED_FONT, *filter(None, families.values())]))


@cache
def _family_with(character: str) -> str | None:
    if _has(BUNDLED_FONT, character):
        return BUNDLED_FONT
    return next((family for family in _installed_families() if _has(family, character)), None)


def _has(family: str, character: str) -> bool:
    font = get_font(fontManager.findfont(FontProperties(family=[family])))
    return font.get_char_index(ord(character)) > 0


@cache
def _installed_families() -> list[str]:
    # Matplotlib lists fonts once and for all, so it has not seen one installed since.
    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):  # Such as colour emoji, which are only bitmaps.
            fontManager.addfont(path)
    regular = {font.name for font in fontManager.ttflist if font.weight == REGULAR_WEIGHT}
    # Its "Last Resort" font claims every character, and draws a placeholder for it.
    return sorted(name for name in regular if not name.startswith("Last Resort"))

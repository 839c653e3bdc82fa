"""Text as a picture. Matplotlib shapes it, so joined and right-to-left scripts come out right."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, fontManager, get_font
from numpy.typing import NDArray

from stvgbert.console import say

BUNDLED_FONT = "DejaVu Sans"
LINE_HEIGHT = 1.4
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
        lines = list(_wrap(text, fits))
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
    # Matplotlib's "Last Resort" font claims every character, and draws a placeholder for it.
    names = {font.name for font in fontManager.ttflist if not font.name.startswith("Last Resort")}
    for name in [BUNDLED_FONT, *sorted(names)]:
        try:
            font = get_font(fontManager.findfont(FontProperties(family=[name])))
        except (OSError, RuntimeError):  # Such as a colour emoji font, which has only bitmaps.
            continue
        if font.get_char_index(ord(character)):
            return name
    return None

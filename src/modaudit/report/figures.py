"""What all figures share: one look, colour-blind safe colours, and their file forms."""

import threading
import warnings
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import cycle
from textwrap import shorten
from typing import Any

from fontTools import subset
from markupsafe import Markup
from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from modaudit.escaping import printable
from modaudit.report.glyphs import transliterate

# Okabe and Ito's palette. Series differ by marker too, so that they survive a grey print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX*<>"
MUTED, STRIPE = "#566074", "#f2f4f7"
PAGE_INCHES = 9.6
PHONE_INCHES = 4.6  # a phone shows the letters of a figure this wide at about 10 pixels

_PATCHING = threading.Lock()
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#667085",
    "grid.color": "#e4e7ec",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a "$" in a user's name for something is not a formula
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "modaudit",
    "pdf.fonttype": 42,
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Pages draw and save their figures inside this, whatever the user's own style."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the SVG's text
        yield


def new_figure(height: float, width: float = PAGE_INCHES) -> Figure:
    """Not through pyplot, which would need a display and show up in notebooks."""
    return Figure(figsize=(width, height), layout="constrained")


def series_styles(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and a marker for each series."""
    return dict(zip(names, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))


def tick_label(name: str, width: int = 32) -> str:
    name = printable(name)
    ellipsis = "\N{HORIZONTAL ELLIPSIS}"
    short = shorten(name, width, placeholder=ellipsis)
    return name[: width - 1] + ellipsis if short == ellipsis else short


class Drawing:
    """A finished figure, as SVG and PDF. In a template: `{{ drawing.image("what it shows") }}`."""

    def __init__(self, name: str, figure: Figure) -> None:
        self.name = name
        self._inches = figure.get_figwidth()
        engine = figure.get_layout_engine()
        _lay_out_once(figure)
        self.svg = _saved(figure, "svg", without=("Date", "Creator", "Format", "Type"))
        if transliterate(figure):
            figure.set_layout_engine(engine)
        with _without_shaping_tables():
            self.pdf = _saved(figure, "pdf", without=("CreationDate", "Creator"))

    def image(self, description: str) -> Markup:
        """One too wide for a phone scrolls sideways there, since it would shrink past reading."""
        image = Markup('<img class="figure" alt="{}" src="data:image/svg+xml;base64,{}">').format(
            description, b64encode(self.svg).decode()
        )
        if self._inches <= PHONE_INCHES:
            return image
        return Markup('<div class="wide" style="--width: {:.1f}in">{}</div>').format(
            self._inches, image
        )


def _lay_out_once(figure: Figure) -> None:
    """As for an SVG. While a figure has a layout engine, each saving draws it twice."""
    if engine := figure.get_layout_engine():
        FigureCanvasSVG(figure)
        figure.set_dpi(72)
        engine.execute(figure)
        figure.set_layout_engine(None)


@contextmanager
def _without_shaping_tables() -> Iterator[None]:
    """A PDF places its glyphs itself, yet cutting these tables down took most of its time."""
    load_font = subset.load_font

    def load_plain_font(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        for table in {"GDEF", "GPOS", "GSUB", "MATH", "kern"} & set(font.keys()):
            del font[table]
        return font

    with _PATCHING:
        subset.load_font = load_plain_font
        try:
            yield
        finally:
            subset.load_font = load_font


def _saved(figure: Figure, form: str, without: Iterable[str]) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format=form, metadata=dict.fromkeys(without))
    return buffer.getvalue()

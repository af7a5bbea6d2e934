"""A self-contained HTML page made of sections, with its figures as files beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from re import sub

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from modaudit.report.figures import Drawing
from modaudit.report.formats import FILTERS
from modaudit.results.layout import FIGURES_FOLDER
from modaudit.results.layout import REPORT_FILE as REPORT_FILE

_TEMPLATES = Environment(
    loader=PackageLoader("modaudit.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(FILTERS)


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    body: Markup
    drawings: Sequence[Drawing] = ()


def render(template: str, **context: object) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(context))


def figure_name(*parts: str) -> str:
    """A file name from users' names for things, distinct where they are."""
    joined = "-".join(parts)
    safe = sub(r"[^a-z0-9_-]+", "_", joined.lower())[:80]
    return safe if safe == joined else f"{safe}-{sha256(joined.encode()).hexdigest()[:6]}"


def write_page(
    folder: Path,
    title: str,
    subtitle: str,
    sections: Sequence[Section],
    banners: Sequence[str] = (),
) -> Path:
    """Write `report.html` and the figures to a draft. `banners` stand above everything."""
    folder.mkdir(parents=True, exist_ok=True)
    for drawing in (drawing for section in sections for drawing in section.drawings):
        (folder / FIGURES_FOLDER).mkdir(exist_ok=True)
        for suffix, content in (("svg", drawing.svg), ("pdf", drawing.pdf)):
            (folder / FIGURES_FOLDER / f"{drawing.name}.{suffix}").write_bytes(content)
    page = render("page.html", title=title, subtitle=subtitle, sections=sections, banners=banners)
    (folder / REPORT_FILE).write_bytes(page.encode())  # the same line ends on every system
    return folder / REPORT_FILE

"""An audit as one HTML file, which runs no script and fetches nothing."""

from datetime import date, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined

from memsift import __version__
from memsift.domain.json import Json

MOST_BARS = 90


def render(report: Json) -> str:
    """Render the API's JSON report as HTML."""
    templates = Environment(
        loader=PackageLoader("memsift.curate.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(report, bars=_bars(report["growth"]), version=__version__)


def _bars(growth: list[Json]) -> list[Json]:
    """The growth chart's bars: one a day, including empty days, or one for several days over a long range."""
    if not growth:
        return []
    days = {date.fromisoformat(row["day"]): row for row in growth}
    first, span = min(days), (max(days) - min(days)).days
    width = span // MOST_BARS + 1
    bars: list[Json] = [
        {"day": first + timedelta(offset), "days": width, "added": 0, "noise": 0}
        for offset in range(0, span + 1, width)
    ]
    for day, row in days.items():
        for figure in ("added", "noise"):
            bars[(day - first).days // width][figure] += row[figure]
    return bars

"""Templates and static files. Every value is escaped; no template marks one as safe."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from zlib import crc32

from memsift.curate.undo import CORRECTING
from memsift.domain.projects import if_personal, project_of
from memsift.server.console import highlight
from memsift.server.console.translation import LANGUAGES

if TYPE_CHECKING:
    from jinja2 import Environment

STATIC = {"console.css": "text/css", "console.js": "text/javascript", "logo.svg": "image/svg+xml"}


def render(template: str, values: dict[str, Any]) -> str:
    return _templates().get_template(f"{template}.html").render(values)


@cache
def static_file(name: str) -> bytes:
    return files(__package__).joinpath("static", name).read_bytes()


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("memsift.server.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    static = {name: f"/static/{name}?v={crc32(static_file(name)):x}" for name in STATIC}
    templates.globals.update(static=static, languages=LANGUAGES, undoable=CORRECTING, highlight=highlight)
    templates.globals.update(project_of=project_of, if_personal=if_personal)
    return templates

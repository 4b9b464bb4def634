"""What every client of the HTTP API needs: paths, bodies, and errors from replies."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from memsift.domain.errors import STATUSES, MemsiftError

if TYPE_CHECKING:
    import httpx2

Json = dict[str, Any]

BANKS = "/v1/default/banks"


def segment(name: str) -> str:
    """A name as one step of a path."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def in_bank(bank_id: str, path: str) -> str:
    """A path that starts with `~` is inside the bank."""
    return f"{BANKS}/{segment(bank_id)}{path[1:]}" if path.startswith("~") else path


def given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def only(tags: list[str] | None, owner: str | None) -> Json:
    """The filter for one owner's memories that have all these tags."""
    return {"tags": tags or None, "tags_match": "all_strict", "owner": owner}


def content_of(reply: "httpx2.Response") -> Any:
    """Its JSON. A refusal is raised as the error that the server raised."""
    try:
        content = reply.json()
    except ValueError:
        address = f"{reply.url.scheme}://{reply.url.netloc.decode()}"
        raise MemsiftError(f"{address} answered {reply.status_code}, and not with JSON") from None
    if not reply.is_error:
        return content
    detail = content.get("detail", content) if isinstance(content, dict) else content
    if isinstance(detail, list):
        detail = "; ".join(f"{each['loc'][-1]}: {each['msg'].removeprefix('Value error, ')}" for each in detail)
    raise next((kind for kind, statuses in STATUSES.items() if reply.status_code in statuses), MemsiftError)(detail)

"""One request to the console: the user's access, the submitted fields, and rendering the response."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import quote, unquote, urlencode
from zoneinfo import ZoneInfo

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from memsift.curate import audit_trail, banks, keys
from memsift.curate.audit import progress, review
from memsift.curate.audit.progress import Work
from memsift.curate.loss import find_loss
from memsift.domain.access import Grant, Level
from memsift.domain.bank import Bank
from memsift.domain.errors import InvalidError, TooLargeError
from memsift.domain.history import Action, Actor
from memsift.domain.selection import Page, Paging
from memsift.domain.time import parse_time
from memsift.server.console.rendering import render
from memsift.server.console.translation import Translator, language_for
from memsift.services import Services

Item = TypeVar("Item")
Choice = TypeVar("Choice", bound=str)

PAGE_SIZE = 50
LONGEST_FIELD = 10_000
MOST_BADGED = 9


@dataclass(frozen=True, slots=True)
class ListPage(Generic[Item]):
    """One page of a list."""

    items: Sequence[Item]
    total: int
    offset: int
    parameter: str = "page"
    """The query parameter that holds the page number. Each list on a page has its own."""

    @property
    def number(self) -> int:
        return self.offset // PAGE_SIZE + 1

    @property
    def has_more(self) -> bool:
        return self.offset + PAGE_SIZE < self.total


def link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}{'&' if '?' in path else '?'}{query}" if query else path


def bank_link(bank_id: str, path: str = "", **parameters: object) -> str:
    return link(f"/banks/{quote(bank_id, safe='')}{path}", **parameters)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.services: Services = request.app.state.services
        self.bank_id: str = request.path_params.get("bank_id", "")
        self.grant: Grant | None = None
        self.fields = ImmutableMultiDict[str, str]()
        """The form of a POST, or the query of a GET."""
        self.language = language_for(request.cookies.get("memsift_language"), request.headers.get("accept-language"))

    @property
    def cookie_name(self) -> str:
        """The session cookie's name. It includes the port, so that two servers on one host keep separate sessions."""
        return f"memsift_session_{self.request.url.port or ''}"

    @property
    def token(self) -> str:
        return self.request.cookies.get(self.cookie_name, "")

    @property
    def actor(self) -> Actor:
        return Actor(self.grant.signed("console") if self.grant else "console")

    def may(self, level: Level) -> bool:
        return self.grant is not None and self.grant.allows(self.bank_id or None, level)

    @cached_property
    def now(self) -> datetime:
        return self.services.clock()

    @cached_property
    def bank(self) -> Bank:
        return banks.get(self.services, self.bank_id)

    def zone(self, bank: Bank | None) -> tzinfo:
        """The viewer's time zone if their browser has sent it, or else the bank's."""
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(unquote(self.request.cookies.get("memsift_zone", ""))[:100])
        return bank.config.zone if bank else UTC

    def run(self, work: Work[Item]) -> Item:
        """Do long work, whose progress the page that asked for it can poll."""
        return progress.run(self.services, self.bank_id, work)

    def text(self, name: str, longest: int = LONGEST_FIELD) -> str:
        value = self.fields.get(name, "").strip()
        if len(value) > longest:
            raise TooLargeError(f"{name}: it may hold at most {longest} characters")
        return value

    def required(self, name: str, longest: int = LONGEST_FIELD) -> str:
        if value := self.text(name, longest):
            return value
        raise InvalidError(f"{name}: it must not be empty")

    def choice(self, name: str, choices: Collection[Choice], default: Choice | None = None) -> Choice:
        value = self.text(name) or default
        for each in choices:
            if each == value:
                return each
        raise InvalidError(f"{name}: expected one of {', '.join(filter(None, choices))}")

    def number(self, name: str, default: int = 0) -> int:
        value = self.text(name) or str(default)
        if not (value.isascii() and value.isdecimal() and len(value) < 8):
            raise InvalidError(f"{name}: expected a whole number")
        return int(value)

    def time(self, name: str, zone: tzinfo = UTC) -> datetime | None:
        try:
            return parse_time(self.text(name), zone) if self.text(name) else None
        except ValueError as error:
            raise InvalidError(f"{name}: {error}") from None

    @property
    def paging(self) -> Paging:
        return self._paging("page")

    def sheet(self, page: Page[Item]) -> ListPage[Item]:
        """Wrap a page that was read with `paging`."""
        return ListPage(page.items, page.total, self.paging.offset)

    def cut(self, items: Sequence[Item], parameter: str = "page") -> ListPage[Item]:
        """The page that is asked for, out of a whole list."""
        paging = self._paging(parameter)
        return ListPage(paging.of(items).items, len(items), paging.offset, parameter)

    def _paging(self, parameter: str) -> Paging:
        return Paging(PAGE_SIZE, max(self.number(parameter, 1) - 1, 0) * PAGE_SIZE)

    def url(self, path: str = "", **parameters: object) -> str:
        return bank_link(self.bank_id, path, **parameters)

    def varied(self, **parameters: object) -> str:
        """This page's URL, with some of its parameters changed."""
        kept = {**self.request.query_params, "done": None, "said": None, **parameters}
        return link(quote(self.request.scope["path"]), **kept)

    @property
    def here(self) -> str:
        return self.varied() if self.request.method == "GET" else self.url() if self.bank_id else "/"

    @property
    def back(self) -> str:
        """The page that a form names to return to. It is never another site's."""
        path = self.text("next")
        is_ours = path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable()
        return path if is_ours else self.url() if self.bank_id else "/"

    def go(self, path: str, done: Action | None = None) -> Response:
        """Redirect to a page, which reports `done`, with its undo and its verification."""
        return RedirectResponse(link(path, done=done and done.id), 303)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        return self._page(template, status, self._frame() | values)

    def problem(self, status: int, message: str) -> Response:
        """Show an error page. It reads nothing, since the store may be the problem."""
        return self._page("problem", status, {"bank": None, "status": status, "message": message})

    def _frame(self) -> dict[str, Any]:
        frame: dict[str, Any] = {"bank": None, "signed_in": bool(self.grant) and keys.keys_required(self.services)}
        frame["loss"] = find_loss(self.services) if self.grant else None
        if not self.bank_id:
            return frame
        bank, waiting = self.bank, len(review.list_cases(self.services, self.bank_id, MOST_BADGED + 1))
        named = self.text("done") and audit_trail.list_actions(self.services, self.bank_id, id=self.text("done")).items
        done = named[0] if named else None
        return frame | {"bank": bank, "waiting": f"{MOST_BADGED}+" if waiting > MOST_BADGED else waiting, "done": done}

    def _page(self, template: str, status: int, values: dict[str, Any]) -> Response:
        bank = values["bank"]
        wording = Translator(self.language, self.now, self.zone(bank))
        helpers = {"visit": self, "url": self.url, "bank_link": bank_link, "_": wording.say, "words": wording}
        return HTMLResponse(
            render(template, {"signed_in": False, "done": None, "loss": None} | helpers | values), status
        )

"""Signing in, language and theme, static files, and the list of banks."""

from datetime import timedelta

from starlette.responses import Response

from memsift.curate import keys, stats
from memsift.domain.errors import NotFoundError
from memsift.domain.selection import Page, Paging
from memsift.server.console.rendering import STATIC, static_file
from memsift.server.console.routing import action, page
from memsift.server.console.translation import LANGUAGES
from memsift.server.console.visit import Visit, bank_link

_PREFERENCES = {"language": tuple(LANGUAGES), "theme": ("auto", "light", "dark")}
_YEAR = timedelta(days=365)


@page("/", "any key")
def home(visit: Visit) -> Response:
    """Redirect to the list of banks, or to the bank if there is only one."""
    found = _banks(visit, None, Paging(1))
    return visit.go(bank_link(found.items[0].bank.id) if found.total == 1 else "/banks")


@page("/banks", "any key")
def list_banks(visit: Visit) -> Response:
    return visit.show("banks", sheet=visit.sheet(_banks(visit, visit.text("q") or None, visit.paging)))


@page("/sign-in", "nothing")
def ask_for_key(visit: Visit) -> Response:
    return visit.show("sign_in") if keys.keys_required(visit.services) else visit.go(visit.back)


@action("/sign-in", "nothing")
def sign_in(visit: Visit) -> Response:
    token = keys.sign_in(visit.services, visit.text("key"))
    if token is None:
        return visit.problem(401, "That key is wrong, or has been revoked.")
    return _with_cookie(visit, visit.go(visit.back), visit.cookie_name, token, keys.SESSION_LIFETIME)


@action("/sign-out", "nothing")
def sign_out(visit: Visit) -> Response:
    if keys.session_grant(visit.services, visit.token):
        keys.sign_out(visit.services, visit.token)
    return _with_cookie(visit, visit.go("/sign-in"), visit.cookie_name, "", timedelta())


@action("/preferences", "nothing")
def set_preferences(visit: Visit) -> Response:
    response = visit.go(visit.back)
    for name, choices in _PREFERENCES.items():
        if name in visit.fields:
            _with_cookie(visit, response, f"memsift_{name}", visit.choice(name, choices), _YEAR)
    return response


@page("/static/{name}", "nothing")
def serve_static(visit: Visit) -> Response:
    name = visit.request.path_params["name"]
    if name not in STATIC:
        raise NotFoundError("File", name)
    # Pages name each file with its checksum.
    return Response(static_file(name), 200, {"Cache-Control": "max-age=31536000, immutable"}, STATIC[name])


def _banks(visit: Visit, words: str | None, paging: Paging) -> Page[stats.BankSummary]:
    return stats.list_banks(visit.services, visit.grant, words, paging) if visit.grant else Page([], 0)


def _with_cookie(visit: Visit, response: Response, name: str, value: str, lifetime: timedelta) -> Response:
    # Behind a proxy that ends TLS, only the Origin header shows that HTTPS is in use.
    is_secure = visit.request.headers.get("origin", str(visit.request.url)).startswith("https:")
    response.set_cookie(name, value, int(lifetime.total_seconds()), secure=is_secure, httponly=True, samesite="lax")
    return response

"""Secrets that are recognised by syntax: prefixed tokens, URLs, headers, commands, key files and card numbers."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memsift.text.secrets.spans import Span
from memsift.text.secrets.values import Shape, is_placeholder, shape_of


class _Format(NamedTuple):
    hint: re.Pattern[str]  # far cheaper than the pattern, and present in the lowered text whenever that matches
    pattern: re.Pattern[str]  # the last group to match is the secret
    accepts: Callable[[re.Match[str]], bool]


def _format(hint: str, pattern: str, accepts: Callable[[re.Match[str]], bool] = bool) -> _Format:
    return _Format(re.compile(hint), re.compile(pattern, re.VERBOSE | re.ASCII), accepts)


def _secret(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _is_generated(match: re.Match[str]) -> bool:
    return shape_of(_secret(match)) >= Shape.MIXED or _secret(match)[-16:].isalnum()


def _is_card(match: re.Match[str]) -> bool:
    """Whether a number is a card number. One that is labelled and grouped like one counts even if mistyped."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    passes_luhn = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    labels = _NUMBER_LABEL.findall(match.string, max(0, match.start() - 40), match.start())
    is_grouped = not match[0].isdigit()
    return bool(labels[-1]) and (passes_luhn or is_grouped) if labels else passes_luhn and is_grouped


def _is_login(match: re.Match[str]) -> bool:
    """Tell "admin/grafana" after a host or a word for signing in from a path, or a choice of roles."""
    if match[1].lower() == match[2] or (match.string.startswith("@", match.end()) and shape_of(match[2]) > Shape.WORD):
        return True
    is_introduced = _LOGIN_LEAD.search(match.string, max(0, match.start() - 60), match.start())
    return bool(is_introduced) and shape_of(match[2]) >= Shape.WORD and not _ROLE.fullmatch(match[2])


_LOGIN_LEAD = re.compile(
    r"(?i)(?:\b(?:auth|login|router|ssh|console)|\d\.\d+\.\d+\.\d+(?::\d+)?|后台)\)?(?:[,:，] ?| ?\()\Z"
)
_ROLE = re.compile(r"(?i)sudo|root|admin|(?:super)?users?|owner|member|editor|viewer|guest|staff")
_NUMBER_LABEL = re.compile(r"(card|visa|amex|卡)|order|serial|tracking|invoice|imei|[单單]号?|序列", re.IGNORECASE)
_ARGUMENT = r"""(?: "([^"\n]{1,200})" | '([^'\n]{1,200})' | (?!-)((?:(?!["'`]|[;,.)](?:\s|$))[!-~])++) )"""
_SAME_COMMAND = r"(?:[ ]++(?:\\\n|[^\s|;&]{1,200}+)){0,16}?[ ]++"

_FORMATS = (
    _format(
        r"[-_.:][\w-]{10}|akia|asia|aiza|ltai|akid",
        r"""
        (?<![\w-]) (?:
            (?: sk- | [sr]k_(?:live|test)_ | whsec_ | gh[pousr]_ | github_pat_ | gl(?:pat|rt|dt|ptt)- | xox[a-z]-
              | xapp- | pypi-Ag | AIza | GOCSPX- | dckr_pat_ | shp(?:at|ss|ca)_ | do[opr]_v1_ | lin_api_ | sntry[su]_
              | glsa_ | hvs\. | ya29\. | tskey- | AGE-SECRET-KEY- | ATATT | PMAK- | nvapi- | tvly- ) [\w-]{12,}+
          | (?: hf_ | npm_ | gsk_ | r8_ | xai- | pplx- | ntn_ | sbp_ | dapi ) [A-Za-z0-9]{20,}+
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b | (?:LTAI|AKID)[A-Za-z0-9]{12,}+ | SG\.[\w-]{16,}+\.[\w-]{16,}+
          | fc-[0-9a-f]{32}\b | [0-9a-f]{32}\.(?=[a-z\d]*+[A-Z])[A-Za-z0-9]{16}\b  # Firecrawl and Zhipu
          | eyJ[\w-]{8,}+(?:\.[\w-]{2,}+){1,4}
          | (?:bot)?(\d{8,10}:AA[\w-]{25,}+) )
        """,
        _is_generated,
    ),
    # The password runs to the last "@" before the host.
    _format(
        "://",
        r"""://[^\s:/@"']{0,100}+:(?!\d{1,5}[/?,])([^\s"'`一-鿿，。]{1,200}?)@(?=[\w\[][^\s@/,"'，。]{0,200}+(?!@))""",
    ),
    _format(  # A password that contains an "@", with a "/" after that.
        "://", r"""://[^\s:/@"']{0,100}+:(?!\d{1,5}[/?,])([^\s"'`@一-鿿]{0,100}+@[^\s"'`@.一-鿿]{1,100}+)@[\w\[]"""
    ),
    _format("://", r"://([\w-]{20,}+)@", _is_generated),
    _format(r"\w@", r"(?<![\w:/])\w{1,60}+:(\S{1,100}?)@(?:tcp|unix)\("),
    _format(  # An authenticator's key, which is shown in groups.
        "key|secret|钥",
        r"(?i)(?<![\w-])(?<!\w{4}[ ])[a-z2-7]{4}(?:[ ][a-z2-7]{4}){3,12}(?![\w-])",
        lambda match: sum(not (each.isalpha() or each.isdigit()) for each in match[0].split()) > 1,
    ),
    _format(  # Google and WordPress show app passwords in groups.
        "password|专用密码",
        r"(?i)(?:app(?:lication)?[ ]password(?:[ ]is)?|专用密码是?)[:= ]{0,3}((?:[a-z\d]{4}[ ]){3,5}[a-z\d]{4})\b",
        lambda match: sum(shape_of(group) is Shape.NONE for group in match[1].split()) <= 1,
    ),
    _format(
        "(?:admin|root|postgres)/",
        r"(?i)(?<![\w/.~-])(\w{0,12}admin|root|postgres)/(\w{4,40}+)(?=[,;)@ ]|\.?(?:\s|$)|[^\x00-\x7f])",
        _is_login,
    ),
    _format(
        "pass[:=]",
        r"(?i)\buser(?:name)?[:=][ ]?[\w.@-]{1,60}+[ ,;/|]{1,3}pass[:=][ ]?([a-z]{4,40}+)(?=[,;)]|\.?(?:\s|$))",
        lambda match: shape_of(match[1]) is Shape.WORD,
    ),
    _format("jdbc:oracle", r"jdbc:oracle:\w{1,8}+:\w{1,60}+/(\S{1,100}?)@"),
    _format(r":\d{4}:", r"(?m)^[\w.*-]{1,100}+:[56]\d{3}:[\w*-]{1,60}+:[A-Za-z_][\w-]{0,60}+:(\S{1,100}+)$"),  # .pgpass
    _format("auth", r"""(?i)auth[ ]?=?[ ]?\(["'][^"'\n]{1,80}+["'],[ ]?["']([^"'\n]{1,200}+)["']\)"""),
    _format("machine", r"\bmachine\s++\S{1,100}+\s++login\s++\S{1,100}+\s++password[ ](\S++)"),
    _format("sig|auth=", r"[?&](?i:(?:x-\w{3,4}-)?sig(?:n|nature)?|auth)=([\w%+/=-]{8,}+)"),
    _format(
        "hook",
        r"""
        (?: hooks\.slack\.com/(?:services|workflows|triggers)/ | discord(?:app)?\.com/api/webhooks/\d++/
          | /open-apis/bot/v2/hook/ ) ([\w/-]{8,}+)
        """,
    ),
    _format(
        "authorization",
        r"""(?i) authorization[\\"'\]]{0,3}[ ]?[:=][ \\"']{0,4}
        (?:bearer|basic|token|bot|api-?key)[ ] ([\w+/=~-]++(?:\.[\w+/=~-]++)*+)""",
        lambda match: shape_of(match[1]) >= Shape.WORD and match[1].lower() != "token",
    ),
    _format(
        "bearer", r"(?i)\bbearer[ ]([\w+/=~-]{8,}+(?:\.[\w+/=~-]++)*+)", lambda match: shape_of(match[1]) >= Shape.MIXED
    ),
    _format(
        r"\s-",
        rf"""
        (?: \b(?:mysql\w{{0,8}}|mariadb|7z){_SAME_COMMAND}-p
          | \b(?:sshpass|(?:docker|podman|az|oc|registry)[ ]login|mongo(?:sh|dump|restore)?){_SAME_COMMAND}-p[ ]?
          | \bredis-cli{_SAME_COMMAND}-a[ ] | \b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub){_SAME_COMMAND}-P[ ]
          | \bldap\w{{3,6}}{_SAME_COMMAND}-w[ ] | [ ]-pass(?:in|out)?[ ]pass: | \bssh-keygen{_SAME_COMMAND}-[NP][ ]
          | \bcurl{_SAME_COMMAND}(?:-u[ ]?|--user[ =])["']?[^\s:]{{0,100}}+:
        ) {_ARGUMENT}
        """,
    ),
    _format("echo", rf"\becho[ ](?:-n[ ])?{_ARGUMENT}[ ]?\|[ ]?(?:sudo[ ]-k?S|[^\n|]{{0,120}}?--(?:password-)?stdin)"),
    _format("identified", rf"""(?i)\bidentified[ ](?:with[ ]\w{{1,40}}[ ])?by[ ](?=["']){_ARGUMENT}"""),
    _format(
        "private key",
        r"""
        BEGIN[ ](?:\w{1,10}[ ])?PRIVATE[ ]KEY(?:[ ]BLOCK)?-----(?:\s|\\[nr])*+
        (?:[A-Z][\w-]{2,12}:[^\n\\]{1,80}+(?:\s|\\[nr])*+){0,4}+  # headers
        ( [A-Za-z0-9+/=]{8,}+
          # A short line counts only before the footer or with padding, since prose may follow a key that was cut off.
          (?: (?:\s|\\[nr])++
              (?: [A-Za-z0-9+/=]{20,}+ | [A-Za-z0-9+/=]++(?:(?<==)|(?=(?:\s|\\[nr])*+(?:-----END|=))) ) )*+ )
        """,
    ),
    _format(
        r"\d{4}[ -]?\d{4}",
        r"(?<![\w-])(?<!\d[ .])[2-6]\d{3}"
        r"(?: \d{9,15} | (?:[ -]\d{4}){3}(?:[ ]\d{3}(?=[^\x00-\x7f]|$))? | [ -]\d{6}[ -]\d{5} ) (?![\w-]|[ ]\d{4}\b)",
        _is_card,
    ),
)
_COOKIE_HEADER = re.compile(
    r"""(?i)(?:cookies?[一-鿿]{0,12}+[\\"']{0,2}[ ]?[:=]|--cookie|\s-b(?=\s))[ \\"']{0,4}"""
    r"""((?:[\w.-]{1,80}+=[\w%+/=.:|~\[\]-]*+;?[ ]?)++)""",
    re.ASCII,
)
_COOKIE = re.compile(r"([\w.-]++)=([^\s;]*+)")
_SESSION_COOKIE = re.compile(r"sess|sid|auth|token|jwt|[cx]srf|remember", re.IGNORECASE)


def formatted_spans(text: str) -> Iterator[Span]:
    """Find the secrets that need no cue word."""
    lowered = text.lower()
    for hint, pattern, accepts in _FORMATS:
        if hint.search(lowered):
            for match in pattern.finditer(text):
                if not is_placeholder(_secret(match)) and accepts(match):
                    yield match.span(match.lastindex or 0)
    if "cookie" in lowered or " -b " in lowered:
        yield from _cookie_spans(text)


def _cookie_spans(text: str) -> Iterator[Span]:
    """Find the cookies that could sign someone in; `theme=dark` stays."""
    for header in _COOKIE_HEADER.finditer(text):
        for cookie in _COOKIE.finditer(text, *header.span(1)):
            value = cookie[2].rstrip(".")
            if shape_of(value) >= (Shape.NAME if _SESSION_COOKIE.search(cookie[1]) else Shape.RANDOM):
                yield cookie.start(2), cookie.start(2) + len(value)

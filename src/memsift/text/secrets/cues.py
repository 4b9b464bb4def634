"""The cue words and field names that announce a secret, and the shape that each requires of its value."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memsift.text.secrets.spans import merge
from memsift.text.secrets.values import Shape


class Kind(NamedTuple):
    """A kind of secret: the minimum shape of a value after its cue, by how direct the link is."""

    stated: Shape  # "the password is X"
    loose: Shape  # "password X", "X is the password"
    min_length: int
    is_field: bool = True  # a field of this name holds a secret whatever the value looks like


PASSWORD = Kind(Shape.WORD, Shape.DIGITS, 3)
PHRASE = Kind(Shape.WORD, Shape.MIXED, 4)
LOGIN = Kind(Shape.MIXED, Shape.RANDOM, 6)
CODE = Kind(Shape.DIGITS, Shape.DIGITS, 3)
KEY = Kind(Shape.DIGITS, Shape.MIXED, 6)
# These two have everyday meanings as well.
PASS = Kind(Shape.MIXED, Shape.MIXED, 5)
BARE_KEY = Kind(Shape.RANDOM, Shape.RANDOM, 12, is_field=False)

KINDS = {
    "login": LOGIN,
    "phrase": PHRASE,
    "password": PASSWORD,
    "code": CODE,
    "key": KEY,
    "pass": PASS,
    "bare_key": BARE_KEY,
}

# One character for one, so that positions in the folded text hold in the original.
_FOLDING = {
    **str.maketrans("碼鑰憑證驗帳賬號戶錄記詞語態復備權聯訪問開", "码钥凭证验账账号户录记词语态复备权联访问开"),
    **str.maketrans("門鎖險櫃為爲設換變後現舊還這個裡裏麼嗎發給", "门锁险柜为为设换变后现旧还这个里里么吗发给"),
    **str.maketrans("訴請輸傳貼長規則過錯誤條鐘時從對應當陸", "诉请输传贴长规则过错误条钟时从对应当陆"),
    **str.maketrans("’：＝／＠\u3000\xa0", "':=/@  "),
    **{ord(letter) + 0xFEE0: ord(letter) for letter in string.ascii_letters + string.digits},
    ord("İ"): ord("I"),  # the one letter that `lower` makes longer
}

_LOCK = r"(?:door|opener|gate|garage|safe|alarm|(?:pad)?lock(?:box|er)?|key\ ?(?:pad|box)|entry|building|voicemail)"
# Every cue holds one of these, and they are far cheaper to search for.
_HINT = re.compile(
    r"p(?:as[sw]|s{0,2}w|in|sk|hrase)|key|sk\b|token|secret|co(?:de|mb)"
    r"|punch|opens|unlock|cred|log|sign|otp|words|[2m]fa|cv[vc]|seed|mnem|[码钥令凭账词禁登密杖]"
)
_CUE = re.compile(
    rf"""
      (?P<login> (?:账号|账户|用户名?)[和与及/、]?密码 | 账密 | 登[录入陆](?:信息|用)? | 账号(?!\w{{0,2}}密码) )
    | (?P<phrase> 助记词 | 密码短语 | 通关密语 )
    | (?P<password> 密[码马] | 口令 | (?:授权|提取)码 )
    | (?P<code> (?:验证|校验|动态|安全|恢复|备用|门禁|门锁|开门|开锁|解锁|访问|认证|pin\ ?)码 | 门禁 )
    | (?P<key> [密金私秘]钥 | 令牌 | 权杖 | 凭[证据] )
    | (?<![a-z0-9_$\[]) (?:
        (?P<login_> user(?:name)?\ ?(?:/|and|&)\ ?(?:password|pass|pwd?) | creds | credentials?
                  | (?:log(?:ged|s)?|sign(?:ed)?)[ -]?(?:in(?:to)?|on)(?!\ code) )
      | (?P<phrase_> pass[ -]?phrases? | (?:seed|recovery|secret|backup)\ (?:phrase|words) | mnemonic | wallet\ seed )
      | (?P<password_> pas{{1,3}}w[oa]?r?o?de?s? | passow?rd  # typing slips too
                     | passcode | pwd? | ps?swr?d | psk | requirepass
                     | (?:wi-?fi|wpa2?)\ (?:key|pass|code) | (?:sudo|root|ssh)\ pass )
      | (?P<code_> pin(?:\ (?:code|number)|s(?=:))? | t?otp(?:\ code)? | cv[vc]2?
                 | (?:{_LOCK}|access|security|verification|recovery|backup|one-time|[2m]fa|sms
                     |auth\w{{0,10}}|unlock|(?:log|sign)[ -]?in)
                   \ (?:codes?|combo|combination)
                 | (?:code|combo|combination)(?=\ (?:for|to|on|at)\ [\w' ]{{0,24}}\b{_LOCK}\b)
                 | (?:punch|key)\ in(?=\ \d{{4}}) | (?:opens|unlocks)\ with(?=\ \d)
                 | (?<=your\ )code(?=\ is\ \d) )
      | (?P<key_> (?:api|access|secret|private|license|licence|signing|encryption|master|admin|app|auth|recovery)
                  [ -]?keys? | token | secret )
      | (?P<pass_> pass ) | (?P<bare_key_> key | sk )
      ) (?![a-z0-9_])
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A word before the cue that gives it another sense.
_OTHER_SENSE = re.compile(
    r"""
    (?<![a-z]) (?: primary|foreign|public|pub|publishable|partition|sort|cache|idempotency|object|s3|redis|issue|project
      |jira|row|host|lookup|routing|translation|page|next|continuation|cursor|max|min|num|stop|eos|bos|pad|design
      |boarding|bus|gym|day|season|parking|rail|ski|first|second|tests|render|gpio ) [ _-] (?:key|token|pass|pin)$
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A word after the cue that takes over as the subject.
_OTHER_SUBJECT = re.compile(
    r"""
      [ -] (?: polic|manager|prompt|hash|limit|count|usage|field|length|rule|file|name|id\b|page|form\b|link|rotation
             | reset\ (?!to|it)|expir[ya]|strength|budget|bucket|fingerprint|pair|type|store\b|folder|dir(?:ectory)?\b )
    | 的? (?: 学|策略|规则|长度|管理|文件|目录|名称|页面|格式|算法|有效期|次数|强度|复杂度|指纹|接口|模块|功能 )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[一-鿿]+")
_FLAG_WORDS = frozenset({"has", "is", "use", "show", "require", "requires", "enable", "allow", "hashed", "max", "min"})
_ENVIRONMENTS = frozenset({"value", "prod", "production", "staging", "dev", "test", "old", "new", "confirm", "base"})
_RUN_TOGETHER = re.compile(
    r"[a-z]{2,}(?=password$|passwd$|apikey$|secret$|token$)|(?:db|smtp|admin|ssh|store)(?=pass$)"
)


def fold(text: str) -> str:
    """Map full-width forms and the Traditional characters that the patterns use, so each is written once."""
    return text if text.isascii() else text.translate(_FOLDING)


def may_hold_cue(text: str) -> bool:
    """Rule out most text at little cost."""
    return _HINT.search(text.lower()) is not None


def find_cues(text: str) -> Iterator[tuple[re.Match[str], Kind]]:
    """Find the cue words, leaving out "primary key", "password policy" and the like."""
    regions = merge((max(0, hint.start() - 20), hint.end() + 50) for hint in _HINT.finditer(text.lower()))
    for cue in (cue for region in regions for cue in _CUE.finditer(text, *region)):
        if _OTHER_SUBJECT.match(text, cue.end()) or _OTHER_SENSE.search(text, max(0, cue.start() - 14), cue.end()):
            continue
        yield cue, KINDS[str(cue.lastgroup).rstrip("_")]


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Kind | None:
    """Read a field name as words. The last one decides: `smtp_password` is a password, `password_policy` a policy."""
    words = [word.lower() for word in _NAME_WORD.findall(name[-80:])]
    while len(words) > 1 and words[-1] in _ENVIRONMENTS:
        words.pop()
    if not words or (len(words) > 1 and words[0] in _FLAG_WORDS):
        return None
    if words[-1] in ("authorization", "cookie"):
        return KEY
    phrase = _RUN_TOGETHER.sub(r"\g<0> ", " ".join(words))
    cue, kind = next(((cue, kind) for cue, kind in find_cues(phrase) if cue.end() == len(phrase)), (None, None))
    if cue and kind is LOGIN and not re.search("cred|pass|密|凭", cue[0]):
        return None
    if len(words) > 1 and kind is BARE_KEY and name.isupper():  # STRIPE_KEY, by the custom of environment variables
        return KEY
    return PASSWORD if kind is PASS and phrase != "pass" else kind

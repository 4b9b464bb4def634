"""Cleaning text on entry, and the form in which two texts are compared."""

import hashlib
import re
import unicodedata
from functools import cache
from itertools import pairwise

import opencc

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HAN_RUN = re.compile(f"[{HAN}]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
# `re` has no class for combining marks. This one also takes symbols, which a cut does not harm.
_MARK = r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f])"
_LONG_RUN_OF_MARKS = re.compile(rf"{_MARK}{{30}}(?={_MARK})")
_EDGE_PUNCTUATION = re.compile(r"[.,:;!?\"'()]+(?!\w)|(?<!\w)[,:;!?\"'()]+|[。、「」『』“”…~]")
_SPACE_BY_HAN = re.compile(f"[ ,:;!?]+(?=[{HAN}])|(?<=[{HAN}])[ ,:;!?]+")


def clean(text: str) -> str:
    """Drop NUL and replace lone surrogates: neither can be stored everywhere or written as UTF-8."""
    return _SURROGATE.sub("\ufffd", text.replace("\x00", ""))


def has_han(text: str) -> bool:
    return _HAN_RUN.search(text) is not None


def simplify(text: str) -> str:
    """The same text in Simplified script."""
    return text if text.isascii() else _HAN_RUN.sub(lambda run: _converter().convert(run[0]), text)


def nfkc(text: str) -> str:
    """Unicode's NFKC form, in linear time.

    Sorting a run of combining marks is quadratic, so a run is cut every 30 marks, as in Unicode's stream-safe format.
    """
    if text.isascii():
        return text
    cuts = [0, *(run.end() for run in _LONG_RUN_OF_MARKS.finditer(text)), len(text)]
    return "".join(unicodedata.normalize("NFKC", text[start:end]) for start, end in pairwise(cuts))


def fold(text: str) -> str:
    """Remove the differences that a search ignores: case, width, Chinese script and spacing."""
    text = nfkc(text).casefold().replace("’", "'")
    return " ".join(simplify(text).split())


def wording(text: str) -> str:
    """`fold`, and without the punctuation around words: equal for two spellings of the same sentence."""
    return _SPACE_BY_HAN.sub("", " ".join(_EDGE_PUNCTUATION.sub(" ", fold(text)).split()))


def digest(text: str, salt: str = "") -> str:
    return hashlib.blake2b(text.encode(), key=salt.encode(), digest_size=16).hexdigest()


def wording_digest(text: str, salt: str) -> str:
    return digest(wording(text), salt)


def count_tokens(text: str) -> int:
    """Estimate an LLM's token count. Exact tokenizers would have to download their tables."""
    han = 0 if text.isascii() else sum(map(len, _HAN_RUN.findall(text)))
    return han + (len(text) - han + 3) // 4


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")

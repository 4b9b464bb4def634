"""How many secrets are masked, and how many look-alikes are.

A case is a line. `⟦ ⟧` marks each secret, ` ⏎⏎ ` separates turns, of which the last is judged, and
`\\n` is a line break.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from memsift.text.secrets import mask_secrets

BLIND = Path(__file__).with_name("blind.txt")
_MARKED = re.compile("⟦(.*?)⟧", re.DOTALL)


@dataclass(frozen=True)
class Case:
    text: str
    secrets: list[tuple[int, int]]
    earlier: list[str]
    earlier_secrets: list[str] = field(default_factory=list)

    @property
    def masked(self):
        return mask_secrets(self.text, earlier=self.earlier[-3:])

    @property
    def holds(self):
        """No half of a secret is left, or a text with none is unchanged."""
        masked, values = self.masked, [self.text[start:end] for start, end in self.secrets]
        halves = [
            half
            for each in values
            for half in ([each] if len(each) < 12 else [each[: len(each) // 2], each[len(each) // 2 :]])
        ]
        rest = "".join(
            self.text[a:b]
            for (_, a), (b, _) in zip([(0, 0), *self.secrets], [*self.secrets, (None, None)], strict=True)
        )
        return all(masked.count(half) <= rest.count(half) for half in halves) if values else masked == self.text


def read_cases(path):
    for line in filter(str.strip, path.read_text("utf-8").splitlines()):
        *earlier, last = (each.strip() for each in line.replace("\\n", "\n").split("⏎⏎"))
        spans = [(each.start() - 2 * at, each.end() - 2 * at - 2) for at, each in enumerate(_MARKED.finditer(last))]
        bare = [_MARKED.sub(r"\1", each) for each in earlier]
        yield Case(_MARKED.sub(r"\1", last), spans, bare, _MARKED.findall(" ".join(earlier)))

"""The figures of `python -m benchmarks.lives` may not fall. The floors allow for other processors' rounding."""

import pytest

from benchmarks import lives
from tests.support import Bank

FLOORS = {"clean": 0.8, "kept": 0.78, "current": 0.7}


@pytest.mark.slow
def test_real_looking_sessions_leave_what_they_should(http, clock):
    score = lives.Score()
    for path in lives.LIVES:
        life, bank = lives.read(path), Bank(http, clock, path.stem).create()
        for number, session in enumerate(life["session"]):
            for exchange in lives.exchanges(session):
                bank.chat(*exchange, document_id=str(number), days_ago=session["days_ago"])
        score.add(life, bank.facts())
    fallen = {figure: score.share(figure) for figure, floor in FLOORS.items() if score.share(figure) < floor}
    assert not fallen, "\n".join(score.misses)

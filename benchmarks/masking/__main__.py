"""`python -m benchmarks.masking [FILE...]` prints each miss, and the two shares."""

import sys
from pathlib import Path

from benchmarks.masking import BLIND, read_cases

cases = [case for path in map(Path, sys.argv[1:] or [BLIND]) for case in read_cases(path)]
for name, some in (
    ("secrets masked", [c for c in cases if c.secrets]),
    ("look-alikes left", [c for c in cases if not c.secrets]),
):
    missed = [case for case in some if not case.holds]
    print(*(f"  {case.earlier[-2:] or ''} {case.text!r} → {case.masked!r}" for case in missed), sep="\n")
    print(f"{name}: {len(some) - len(missed)} of {len(some)}")

"""Which split an example is in. A hash of its text decides, so adding data moves nothing."""

import zlib


def split_of(text: str, shares: int = 10, tuning: int = 1) -> str:
    """One of the shares is for the test, and `tuning` of them for choosing thresholds."""
    share = zlib.crc32(text.encode()) % shares
    return "test" if share == 0 else "tuning" if share <= tuning else "train"

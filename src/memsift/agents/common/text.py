"""Shortening long text."""

LONGEST_MESSAGE = 20_000


def ends_of(text: str, longest: int) -> str:
    """The start and end of a long text, since a request or an error may come before or after a paste."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}\n[…]\n{text[-half:]}"

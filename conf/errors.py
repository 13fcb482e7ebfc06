"""The error that a user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the known word most like `word`."""
    match = get_close_matches(word, list(known), n=1, cutoff=0.0)
    return f"Did you mean '{match[0]}'?" if match else ""

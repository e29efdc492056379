"""The one error class for users' mistakes."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A fault in the user's files or options, shown without a traceback.

    Each problem names the file, the place, the cause and the remedy.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class UnmatchedIds(InputError):
    """None of a layer's ids is in the sheet. Where that holds for several layers, it is one mistake."""


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Adds an `InputError`'s problems to the list and goes on, so that one message can give them all."""
    try:
        yield
    except InputError as error:
        problems.extend(error.problems)


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        for problem in error.problems:
            print(f"omicast: error: {problem}", file=sys.stderr)
        sys.exit(2)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or else lists some of them."""
    by_lower = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean '{by_lower[nearest[0]]}'?"
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."

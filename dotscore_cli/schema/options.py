"""The rules on options that the command line and the Python API both have."""

from collections.abc import Mapping

from dotscore_cli.schema.errors import DotscoreError

MOST_REASONS = 1000
# For each command, the options that are given and not given in a clash, and what to say.
CLASHES = {
    "score": ({"baseline"}, {"reasons"}, "a baseline changes no score, so score takes --baseline only with --reasons."),
    "explain": ({"against", "baseline"}, set(), "--against and --baseline each say what to compare with. Keep one."),
    "check": ({"profile", "header_only"}, set(), "--profile is for values, and --header-only reads none. Keep one."),
}


def refuse_clash(command: str, options: Mapping[str, object]) -> None:
    """An option that is None or False was not given."""
    given = {name for name, value in options.items() if value is not None and value is not False}
    present, absent, message = CLASHES[command]
    if present <= given and given.isdisjoint(absent):
        raise DotscoreError(message)

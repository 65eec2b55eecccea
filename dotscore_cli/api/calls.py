"""Which of the commands' options each call takes, and the reading of its keywords."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from inspect import Parameter, signature
from typing import Any, NamedTuple, TypeVar

from dotscore_cli.commands.audit.request import Questions
from dotscore_cli.commands.check.job import Checking
from dotscore_cli.commands.diff.request import Comparing
from dotscore_cli.commands.export.request import ExportRequest
from dotscore_cli.commands.profile.request import Profiling
from dotscore_cli.commands.score.request import Request
from dotscore_cli.commands.verify.request import Asked
from dotscore_cli.load.reading import Reading
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.options import Judging, Needs, Option, option_in
from dotscore_cli.schema.wording import keyword, suggestion

Options = TypeVar("Options")
Function = TypeVar("Function", bound=Callable[..., Any])


class ApiCall(NamedTuple):
    command: str
    groups: tuple[type, ...]
    reaches: tuple[str, ...] = ("python", "spark")


CALLS = {
    "score": ApiCall("score", (Request, Reading)),
    "explain": ApiCall("explain", (Request, Reading)),
    "contribution_table": ApiCall("explain", (Request, Reading)),
    "check": ApiCall("check", (Checking, Judging, Reading)),
    "verify": ApiCall("verify", (Asked, Judging, Reading)),
    "diff": ApiCall("diff", (Comparing, Judging, Reading)),
    "profile": ApiCall("profile", (Profiling, Reading)),
    "audit": ApiCall("audit", (Questions, Judging, Reading)),
    "export": ApiCall("export", (ExportRequest,)),
    "spark.score": ApiCall("score", (Request, Reading), ("spark",)),
    "spark.explain": ApiCall("explain", (Request, Reading), ("spark",)),
}


class Keywords:
    """A call's keywords, held to its command's options. One that is None was not given."""

    def __init__(self, call: str, given: Mapping[str, Any]) -> None:
        known = options_of(call)
        self._values = {}
        for name, value in given.items():
            if name not in known:
                raise TypeError(f"{call}() has no keyword {name!r}. {suggestion(name, list(known))}")
            if value is not None:
                field, option = known[name]
                try:
                    self._values[field] = option.kind.read(value)
                except Needs as need:
                    raise DotscoreError(f"{name}= takes {need}, and not {value!r:.60}.") from None

    def of(self, group: type[Options]) -> Options:
        return group(**{field: value for field, value in self._values.items() if field in group.__annotations__})


@cache
def options_of(call: str) -> dict[str, tuple[str, Option]]:
    """Each keyword's field and option."""
    command, groups, reaches = CALLS[call]
    return {
        keyword(option.name or field.name): (field.name, option)
        for group in groups
        for field in fields(group)
        if (option := option_in(field.type)) and option.only in (None, command) and option.reach in reaches
    }


def showing_keywords(function: Function) -> Function:
    """Puts them in its signature, for `help` and a notebook's completion."""
    declared = signature(function)
    call = f"spark.{function.__name__}" if function.__module__.endswith(".spark") else function.__name__
    first = [each.replace(annotation=each.empty) for each in declared.parameters.values()][:-1]
    rest = (Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in options_of(call))
    function.__signature__ = declared.replace(parameters=[*first, *rest])  # type: ignore[attr-defined]
    return function

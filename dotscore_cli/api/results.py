"""What the API's calls return: plain data, which reads as the command's text, and as HTML in a notebook."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dotscore_cli.api.findings import Findings, in_python_terms, reworded
from dotscore_cli.render.escape import printable
from dotscore_cli.render.findings import findings_text, verdict_line, verdict_sheet
from dotscore_cli.render.records import Flat, distinct
from dotscore_cli.render.screen import Screen
from dotscore_cli.render.sheet import Plot, Sheet, Table, Text
from dotscore_cli.schema.findings import DriftError, Report
from dotscore_cli.schema.profile import Profile
from dotscore_cli.schema.wording import for_python

if TYPE_CHECKING:
    from dotscore_cli.commands.profile.job import Profiled


@dataclass(frozen=True, repr=False)
class Tables:
    """Tables for people. It prints as text, and a notebook shows it as HTML."""

    _sheets: Sequence[Sheet]

    def __repr__(self) -> str:
        return _text(self._sheets)

    def _repr_html_(self) -> str:
        return _html(self._sheets)


class GateResult:
    """What `verify`, `diff` or `audit` found. It prints as the command's report, and a notebook shows it as HTML.

    It is neither true nor false, since `assert result` and `assert not result` would each read well to someone.
    """

    def __init__(
        self,
        report: Report,
        figures: Mapping[str, Any] | None = None,
        sheets: Sequence[Sheet] = (),
        in_full: Sequence[Sheet] = (),
    ) -> None:
        """There are no `figures` if drift stopped the run. A page shows the sheets `in_full`, if they differ."""
        self._report = replace(report, findings=tuple(map(reworded, report.findings)))
        self._figures, self._sheets, self._in_full = figures, sheets, in_full or sheets

    @property
    def passed(self) -> bool:
        """Whether the command would exit 0."""
        return not self._report.errors

    @property
    def findings(self) -> Findings:
        """The errors, as `check` gives them, with the rest in their `warnings`."""
        return Findings(self._report.findings)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """What `--format json` holds beside the findings. Raises `DriftError` if drift kept it from being measured."""
        return dict(json.loads(json.dumps(self._measured())))

    def _measured(self) -> Mapping[str, Any]:
        if self._figures is None:
            with in_python_terms():
                raise DriftError(*self._report.findings)
        return self._figures

    def __bool__(self) -> bool:
        raise TypeError("a result is neither true nor false. Test its .passed, as in: assert result.passed, result")

    def __repr__(self) -> str:
        verdict = verdict_line(self._report, Screen()) + findings_text(self._report.findings, Screen())
        return "\n".join([verdict, _text(self._sheets)]).rstrip()

    def _repr_html_(self) -> str:
        return _html([verdict_sheet(self._report), *self._in_full])


class Verification(GateResult):
    def __init__(
        self, report: Report, figures: Mapping[str, Any] | None, sheets: Sequence[Sheet], differing: Sequence[Flat]
    ) -> None:
        super().__init__(report, figures, sheets)
        self._differing = differing

    @cached_property
    def differing(self) -> pa.Table:
        """The rows that differ, as `dotscore verify -o` writes them. Raises `DriftError` where `figures` does."""
        self._measured()
        with in_python_terms():
            return pa.Table.from_batches([distinct(records).batch() for records in self._differing])


@dataclass(frozen=True, repr=False)
class DataProfile:
    """What healthy data looks like, for `check(profile=…)` and `audit(reference=…)`."""

    _made: "Profiled"

    @property
    def content(self) -> Profile:
        """What its file holds."""
        return self._made.profile

    @property
    def alike(self) -> list[tuple[str, str]]:
        """The pairs of features, up to 200, that are too alike for their swap to show."""
        return list(self._made.alike)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `dotscore profile` would. It replaces a profile, and no other kind of file.

        `check` and `audit` find NAME.profile.json by themselves, if it is beside NAME.yaml.
        """
        from dotscore_cli.commands.profile.job import profile_json
        from dotscore_cli.render.files import open_output
        from dotscore_cli.render.overwriting import Destination, format_of, refuse_loss

        name = str(Path(path).absolute())  # so that - names a file
        refuse_loss([Destination(name, format_of(name, ["profile"]))], [])
        with open_output(name) as file:
            file.write(profile_json(self.content).encode())

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._made.notes()))


def _text(sheets: Sequence[Sheet]) -> str:
    from dotscore_cli.render.terminal import sheet_text

    return "\n".join(filter(None, (sheet_text(_reworded(sheet), Screen()) for sheet in sheets))).rstrip()


def _html(sheets: Sequence[Sheet]) -> str:
    from dotscore_cli.render.html import notebook_html

    return notebook_html([_reworded(sheet) for sheet in sheets if sheet.title or sheet.blocks])


def _reworded(sheet: Sheet) -> Sheet:
    def block(each: Table | Text | Plot) -> Table | Text | Plot:
        if isinstance(each, Table):
            return replace(each, columns=tuple(replace(it, name=for_python(it.name)) for it in each.columns))
        return replace(each, text=for_python(each.text)) if isinstance(each, Text) else each

    return Sheet(sheet.title, tuple(map(block, sheet.blocks)))

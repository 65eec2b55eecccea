"""Judges from a log's own text how it was rounded, and so what tolerance each of its results deserves."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.commands.verify.judges import Decisions, Judge, Numbers, Precision, following, link_in
from dotscore_cli.commands.verify.log import LoggedCells, LoggedResult
from dotscore_cli.commands.verify.passes import Log
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.load.buffers import as_text, mask_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.notation import MINUS, Mark
from dotscore_cli.schema.wording import flag, listed, quoted

EXACT = Precision(-400, 17)
# In how many different places numbers of so many digits must end, to show that a log keeps to significant digits.
# 0.5 and 12 may well be exact, where 0.123 and 45.6 hardly are. From six digits on, one such number is enough.
PLACES_TO_SHOW = {1: 4, 2: 3, 3: 2, 4: 2, 5: 2}
# An exponent shows it too, unless it may only be the shortest way to write a round number, as 1e+05 and 1.5e+06 are.
FEWEST_WITH_EXPONENT = 3
# Text this long spells out a binary float, whatever that was rounded to: 0.35 as 0.349999994039536.
SPELLED_OUT = 15
FLOAT32_DIGITS = 7

ColumnNames = tuple[str, ...]


@dataclass(frozen=True)
class Printing:
    """What some numbers' text shows of their rounding. Zeros at the end of a whole number show nothing."""

    precision: Precision  # if they keep to significant digits
    ends: frozenset[int]  # the last places of those that have the most digits
    exponent: bool  # whether the log wrote one of those with an exponent

    def merged(self, other: "Printing") -> "Printing":
        precision = self.precision.merged(other.precision)
        longest = [each for each in (self, other) if each.precision.digits == precision.digits]
        ends = frozenset(end for each in longest for end in each.ends)
        return Printing(precision, ends, any(each.exponent for each in longest))

    @property
    def shown(self) -> Precision:
        """Significant digits where there is evidence of them, and otherwise the finest place for every number."""
        digits = self.precision.digits
        if len(self.ends) >= PLACES_TO_SHOW.get(digits, 1) or (self.exponent and digits >= FEWEST_WITH_EXPONENT):
            return self.precision
        return replace(EXACT, place=min(self.precision.place, 0))


def judges_of(whole: Log, given: float | None) -> tuple[list[Judge], Numbers]:
    """A judge for each result, and one for the contributions. A `given` tolerance is in the first result's unit."""
    model, log = whole.model, whole.columns
    first = log.results[0]
    groups = [result.names for result in log.results if not result.labels] + [log.contributions]
    fixed = {} if given is None else dict.fromkeys([first.names, log.contributions], given)
    printed = _survey(whole, [group for group in groups if group and group not in fixed])
    tolerances: dict[ColumnNames, Precision | float] = {**dict.fromkeys(groups, EXACT), **printed, **fixed}

    def judge(result: LoggedResult) -> Judge:
        if model.decider and result.labels:
            return Decisions(model.decider, given if result is first else None, link_in(model))
        return Numbers(tolerances[result.names], None if result.holding == "score" else link_in(model), result.outputs)

    leader, *others = map(judge, log.results)
    if given is not None:
        others = [following(other, leader, given) for other in others]
    return [leader, *others], Numbers(tolerances[log.contributions])


def _survey(log: Log, groups: Sequence[ColumnNames]) -> dict[ColumnNames, Precision]:
    """One program has printed each group. This reads only for as long as more rows could change the answer."""

    def work(cells: LoggedCells) -> tuple[LoggedCells, dict[ColumnNames, Printing | None]]:
        return cells, {group: _printing(cells, group) for group in groups}

    found: dict[ColumnNames, Printing] = {}
    # The first word of each result that has had no value yet.
    words: dict[LoggedResult, str | None] = dict.fromkeys(log.columns.results)
    with closing(log.results(work)) as batches:
        for cells, printings in batches:
            found |= {group: new.merged(found.get(group, new)) for group, new in printings.items() if new}
            words = {
                result: word or _first_word(cells, result.names[0])
                for result, word in words.items()
                if np.isnan(cells.matrix(result.names)).all()
            }
            if not words and all(group in found and found[group].precision.is_full for group in groups):
                break
    for result, word in words.items():
        if word:
            raise _not_understood(log.results_file, result, word, is_first=result is log.columns.results[0])
    return {group: printing.shown for group, printing in found.items()}


def precision_of(numbers: Floats) -> Precision:
    return _as_meant(numbers).shown


def _first_word(cells: LoggedCells, name: str) -> str | None:
    rows = np.flatnonzero(np.isinf(cells.numbers[name]))
    return cells.typed(name, rows[:1])[0].as_py() if len(rows) else None


def _not_understood(file: str, result: LoggedResult, cell: str, is_first: bool) -> DotscoreError:
    name = quoted(result.names[0])
    if labels := dict.fromkeys(result.labels):
        problem = f"none of the schema's decisions: {listed(list(labels))}. Spell them alike."
    elif is_first:
        problem = (
            "no number. If they are decisions, pass " + flag("as", "decision") + "; or look at " + flag("decimal") + "."
        )
    else:
        problem = "no number. Look at " + flag("decimal") + "."
    aside = "" if is_first else " If the column is not this model's, pass " + flag("ignore", [result.names[0]]) + "."
    return DotscoreError(f"{file}: the column {name} holds cells such as {quoted(cell)}, and " + problem + aside)


def _printing(logged: LoggedCells, names: ColumnNames) -> Printing | None:
    """None if there is no number in these columns."""
    columns = [logged.batch.kept(logged.positions[name]) for name in names]
    cells, numbers = pa.concat_arrays(list(map(as_text, columns))), np.concatenate([logged.numbers[n] for n in names])
    if not (finite := np.isfinite(numbers)).all():
        cells, numbers = cells.filter(pa.array(finite)), numbers[finite]
    if not len(numbers):
        return None
    was_text = not any(pa.types.is_floating(column.type) for column in columns)
    return printing_of(cells, numbers, logged.batch.notation.mark, was_text)


def printing_of(cells: pa.Array, numbers: Floats, mark: Mark = ".", was_text: bool = True) -> Printing:
    """`cells` is the text of these finite `numbers`."""
    printed = _as_printed(cells, numbers, mark, was_text)
    return printed if printed.precision.digits < SPELLED_OUT else _as_meant(numbers)


@np.errstate(over="ignore", under="ignore")
def _as_meant(numbers: Floats) -> Printing:
    """By the shortest text of each number: as a float32 if they are all short that way, and else as it is."""
    single = numbers.astype(np.float32)
    cells = pa.array(single).cast(pa.string())
    short = cells.cast(pa.float64()).to_numpy()
    nothing_lost = ((single == numbers) | np.isclose(short, numbers, rtol=1e-12, atol=0)).all()
    if nothing_lost and (printed := _as_printed(cells, short)).precision.digits <= FLOAT32_DIGITS:
        return printed
    return _as_printed(pa.array(numbers).cast(pa.string()), numbers)


def _as_printed(cells: pa.Array, numbers: Floats, mark: Mark = ".", was_text: bool = False) -> Printing:
    """`numbers` are what the `cells` read as. Unless the log held them as text, an exponent is of our own making."""
    cells = pc.utf8_trim_whitespace(cells)
    ends, point = _integers(pc.binary_length(cells)), _integers(pc.find_substring(cells, mark))
    exponent = _integers(pc.find_substring(pc.ascii_lower(cells), "e"))
    exponent[mask_of(pc.ends_with(cells, "e")) | mask_of(pc.ends_with(cells, "E"))] = -1  # true and false
    place = np.where(point < 0, 0, point + 1 - np.where(exponent < 0, ends, exponent))
    if (scientific := exponent >= 0).any():
        parts = pc.split_pattern(pc.ascii_lower(cells.filter(pa.array(scientific))), "e")
        powers = pc.replace_substring(pc.list_element(parts, 1), MINUS, "-").cast(pa.float64())
        place[scientific] += powers.to_numpy().clip(-400, 400).astype(np.int64)
    scientific &= was_text
    # Python and others write a float that is whole as 631.0, however it was rounded.
    whole = ~scientific & (place >= -1) & (numbers == np.floor(numbers))
    place[whole] = 0

    size = np.abs(numbers)
    digits = np.floor(np.log10(np.where(size > 0, size, 1e-320))).astype(np.int64) + 1 - place
    most = max(int(digits.max()), 1)
    longest = digits == most
    longest[whole] &= size[whole] % 10 > 0
    precision = Precision(int(place.min()), most, max(int(place.max()), 0))
    return Printing(precision, frozenset(np.unique(place[longest]).tolist()), bool(scientific[longest].any()))


def _integers(numbers: pa.Array) -> Ints:
    integers: Ints = numbers.to_numpy().astype(np.int64)
    return integers

"""What to say about a cell that breaks a rule: a message that names the cause, and the fix."""

import re
import unicodedata

from dotscore_cli.schema.categories import SPREADSHEET_ERROR
from dotscore_cli.schema.contract import ColumnSpec
from dotscore_cli.schema.notation import AMBIGUOUS, GROUPING, Notation
from dotscore_cli.schema.wording import Worded, closest, flag, listed, plain, quoted

MARK_NAMES = {".": "point", ",": "comma"}
PLAIN_NUMBERS = Worded("Save the column as", python="Convert the column to") + " plain numbers."
OTHER_MARKS = "Spell it exactly as the schema does, or say what the decimal mark is with " + flag("decimal") + "."
AS_UTF8 = "Export it again as UTF-8" + Worded(", with no --encoding.", python=", and read it as that.")
FINITE = "Give a finite number, or leave the cell empty."
MEND = "Mend the formula, or list this text under the schema's empty."
CORRECT = "Correct the cell or, if it means no value, list it under the schema's empty."
FILL = "Fill the cell in, or give the feature a fill (a value) or missing (a weight) in the schema."
FILL_IN = "Fill the cell in, or remove the row."
OTHER_COLUMN = "Correct the cell or, if its column is not to be used, name that with --id or --ignore."
WITH_NO_SCHEMA = {FINITE: FILL_IN, FILL: FILL_IN, MEND: OTHER_COLUMN, CORRECT: OTHER_COLUMN}
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula that a workbook has no value for
MOST_SUGGESTED = 50  # comparing spellings is slow, and every rejected cell is described
# Each pattern is tried on a cell that is not a number, and the first that matches names the cause.
CAUSES = (
    (UNCALCULATED, "a formula that has not been worked out", "Open the workbook, recalculate it and save it."),
    (r"[-+]?inf(inity)?", "which is not finite", FINITE),
    (r".*\d\s*%", "which has a percent sign", "Write it in the unit that the weight expects, without the %."),
    (rf"[-+]?\d+([.,{GROUPING}]\d{{2,3}})+([.,]\d+)?", "which has thousands marks", PLAIN_NUMBERS),
    (r"\([\d.,]+\)|[\d.,]+-", "a negative as accountants write it", "Put the minus sign in front."),
    (r"[\u2010-\u2015][\d.,]+", "which has a dash for a minus sign", "Use the minus sign, -."),
    (rf"#.+|{SPREADSHEET_ERROR.pattern}", "a spreadsheet error", MEND),
    (r"[-+]?[\d.,]+\s*[^\W\d].*", "which has a unit or other text after the number", PLAIN_NUMBERS),
)


def bad_number(column: ColumnSpec, notation: Notation, cell: str) -> tuple[str, str]:
    cause, advice = _why_not_a_number(cell.strip(), notation)
    return f"{column.name} is {quoted(cell)}, {cause}", _for(column, advice)


def _for(column: ColumnSpec, advice: str) -> str:
    return advice if column.in_schema else WITH_NO_SCHEMA.get(advice, advice)


def _why_not_a_number(cell: str, notation: Notation) -> tuple[str, str]:
    mark, other = MARK_NAMES[notation.mark], MARK_NAMES[notation.other]
    other_mark: str = flag("decimal", notation.other)
    if notation.digits(cell):
        return "which is too large for a number", FINITE
    if re.match(AMBIGUOUS, cell):
        if notation.doubtful:
            either: str = flag("decimal", ".") + " or " + flag("decimal", ",")
            advice = "Nothing in the file settles it, so pass " + either + " to say which."
        else:
            advice = "Remove the thousands marks, or pass " + other_mark + " if it is the decimal mark."
        return "which could have a decimal mark or a thousands mark", advice
    if Notation(notation.other).digits(cell):
        advice = "Use one mark throughout, or pass " + other_mark + " if that is the file's."
        return f"which has a decimal {other}, but the file is read with a decimal {mark}", advice
    if any(unicodedata.category(character) == "Sc" for character in cell):
        return "which has a currency sign", PLAIN_NUMBERS
    for pattern, cause, advice in CAUSES:
        if re.fullmatch(pattern, cell[:100], re.IGNORECASE):
            return cause, advice
    return "which is not a number", CORRECT


def empty_cell(column: ColumnSpec, notation: Notation, cell: str) -> tuple[str, str]:
    message = f"{column.name} is empty" + (f" ({quoted(cell)})" if cell.strip() else "")
    return message, _for(column, FILL)


def empty_for_term(name: str, term: str | None, cell: str) -> tuple[str, str]:
    message = f"{name} is empty{f' ({quoted(cell)})' if cell.strip() else ''}, and {called(term)} needs it"
    return (
        message,
        f"Fill the cell in, or give {name} a fill (a value){', or the term missing (a weight)' * bool(term)}.",
    )


def bad_term(term: str | None, cells: str) -> tuple[str, str]:
    message = f"{called(term)} has no {'finite' if term else 'possible'} value{f' for {cells}' if cells else ''}"
    if term is None:
        return (
            message,
            "A link's value must be finite, and a probability must lie between 0 and 1. Correct the cells or the link.",
        )
    return (
        message,
        "Correct the cells, or say what the term is for them, as in log(x) if x > 0 else 0, or with .get(key, 0).",
    )


def called(term: str | None) -> str:
    return "the link" if term is None else f"the term {quoted(term)}"


def out_of_range(column: ColumnSpec, notation: Notation, cell: str) -> tuple[str, str]:
    low, high, number = column.min, column.max, notation.number(cell)
    if column.whole and number is not None and number % 1:
        advice = "Round it as the model's own data was rounded, or take whole out of the schema."
        return f"{column.name} is {cell.strip()[:30]}, and the model takes only whole numbers", advice
    if low is not None and high is not None:
        limit = f"outside its range of {plain(low)} to {plain(high)}"
    else:
        limit = f"below its min of {plain(low)}" if low is not None else f"above its max of {plain(high or 0)}"
    return (
        f"{column.name} is {cell.strip()[:30]}, {limit}",
        "Correct the cell, widen the range, or list a code under special.",
    )


def unknown_category(column: ColumnSpec, notation: Notation, cell: str) -> tuple[str, str]:
    categories = column.categories
    assert categories is not None
    if matches := categories.matches(cell, notation):
        keys = listed([quoted(categories.keys[index]) for index in matches], "or")
        return (f"{column.name} is {quoted(cell)}, which could be {keys}", "Spell it exactly as the schema does.")
    for matches, how, advice in (
        (categories.with_other_marks(cell, notation), "with other marks", OTHER_MARKS),
        (categories.unquoted(cell, notation), "in quotes", "Remove the quotes, and anything before them."),
        (categories.decoded_again(cell), "in the wrong encoding", AS_UTF8),
        (categories.respelled(cell, notation), "in other words", "Spell it as the schema does, or add the category."),
    ):
        if matches:
            return f"{column.name} is {quoted(cell)}, which may be {quoted(categories.keys[matches[0]])} {how}", advice
    if SPREADSHEET_ERROR.fullmatch(cell.strip()):
        return f"{column.name} is {quoted(cell)}, a spreadsheet error", _for(column, MEND)
    if column.may_be_empty(cell):
        advice = f"If training read it as empty, add empty: [{quoted(cell.strip())}]. If not, add the category."
        return f"{column.name} is {quoted(cell)}, which may be an empty cell or an unknown category", advice
    match = closest(cell[:100], categories.keys[:MOST_SUGGESTED])
    hint = f"Did you mean {quoted(match)}?" if match else f"It has {listed(categories.keys)}."
    advice = f"{hint} Correct the cell, add the category, or give the feature an unknown weight."
    return f"{column.name} is {quoted(cell)}, which is not one of its categories", advice

"""Every operation as SQL, and what each engine does differently.

A rule's operands are a, b, c and d. No rule may stop a query: where there is no value, it gives null. sqlglot
translates the common rules from PostgreSQL's SQL, and an engine's own rules are in its own.
"""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from sqlglot import exp

from dotscore_cli.render.escape import UNPRINTABLE, printable
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import COMPARISONS
from dotscore_cli.schema.notation import GROUPING, MINUS, PLAIN
from dotscore_cli.schema.wording import plain, quoted

LARGEST = sys.float_info.max
LOG_LARGEST = "709.782712893"
KEPT_BREAK = "\0"  # stands for a line break in a name, so that no indent follows it
FILLED_IN = r"(?<=\$)\{|\{(?=[{%#])"  # by Spark and by dbt, even in a comment or between quotes
ESCAPED = rf"{UNPRINTABLE.pattern}|{FILLED_IN}|[\\\xa0]"  # a backslash means what an engine's settings say
SPACES = " \t\n\r\u00a0"
NUMBER, MARKS = PLAIN.pattern.replace("'", "''"), f"{MINUS},{GROUPING}".replace("'", "''")


def _log(base: int) -> str:
    """Exact at the base's powers, which a quotient of logarithms is not, and floor would show it."""
    quotient = f"LN(a) / {math.log(base)}"
    whole = f"ROUND(LN(CASE WHEN a < 1e308 THEN a END) / {math.log(base)})"
    return f"CASE WHEN a > 0 THEN CASE WHEN POWER({base}, {whole}) = a THEN {whole} ELSE {quotient} END END"


def _within_range(log_size: str, result: str) -> str:
    return f"WHEN {log_size} < -744 THEN 0.0 WHEN {log_size} < {LOG_LARGEST} THEN {result}"


_WHOLE = "FLOOR(GREATEST(ABS(a), 1e-99) * b / c)"
COMMON = {
    **{symbol: f"a {symbol} b" for symbol in ("+", "-", "*", *COMPARISONS)},
    "/": "a / NULLIF(b, 0)",
    "**": "POWER(a, b)",
    "negate": "-a",
    "in": "a IN (b)",
    "finite": f"CASE WHEN ABS(a) <= {LARGEST} THEN a END",
    **{name: f"{name}(a)" for name in ("abs", "sign", "floor", "ceil", "tanh")},
    "log": "CASE WHEN a > 0 THEN LN(a) END",
    "log2": _log(2),
    "log10": _log(10),
    "log1p": "CASE WHEN 1 + a = 1 THEN a WHEN a > -1 THEN LN(1 + a) * (a / (1 + a - 1)) END",
    "exp": f"CASE WHEN a < -745 THEN 0.0 WHEN a < {LOG_LARGEST} THEN EXP(a) END",
    "expm1": "CASE WHEN ABS(a) < 1e-16 THEN a WHEN a < 1 THEN 2 * TANH(a / 2) / (1 - TANH(a / 2)) "
    f"WHEN a < {LOG_LARGEST} THEN EXP(a) - 1 END",
    "sqrt": "CASE WHEN a >= 0 THEN SQRT(a) END",
    # Most engines' LEAST and GREATEST pass over a null.
    "min": "CASE WHEN a < b THEN a WHEN a >= b THEN b END",
    "max": "CASE WHEN a > b THEN a WHEN a <= b THEN b END",
    # To b / c parts of 1, below d. Engines' own ROUND differ on halves.
    "round": f"CASE WHEN ABS(a) < d THEN SIGN(a) * ({_WHOLE} + "
    f"CASE WHEN ABS(a) >= ({_WHOLE} + 0.5) * c / b THEN 1 ELSE 0 END) * c / b ELSE a END",
    "greatest": "GREATEST(a, b)",  # of values that are not null
    "least": "LEAST(a, b)",
    "relu": "CASE WHEN a < 0 THEN 0.0 ELSE a END",
    "identity": "a",
    "sigmoid": "CASE WHEN a < -700 THEN 0.0 WHEN a > 700 THEN 1.0 ELSE 1 / (1 + EXP(-a)) END",
    # Cells, whose columns may have any type. b holds the spaces.
    "text": "CAST(a AS TEXT)",
    "trim": "TRIM(a, b)",
    "digits": f"CASE WHEN a ~ '{NUMBER}' THEN TRANSLATE(a, '{MARKS}', '-') END",
    "parse": "CAST(a AS DOUBLE PRECISION)",
    "stored number": "TRY_CAST(a AS DOUBLE PRECISION)",
    "without nan": "NULLIF(a, CAST('NaN' AS DOUBLE PRECISION))",
    "is absent": "a IS NULL OR a = CAST('NaN' AS DOUBLE PRECISION)",
    "fits": "a <= b",
    "barrier": "a",
    "holds": "a ~ b",
    "before lower": "a",
}
# A longer decimal goes through its text, as a plain cast can move 0.35 across a bin edge.
_STORED = "'^(double|float|boolean|[a-z]*int(eger)?|decimal[(](1[0-5]|[0-9]),.*)$'"
_OVERFLOW_GUARD = f"ABS(a) <= {LARGEST} - ABS(b)"


@dataclass(frozen=True)
class Engine:
    name: str
    rules: Mapping[str, str]
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    float_ending: str = "e0"  # which keeps a number from being a decimal or an integer
    character: str = "CHR({})"
    fence: str = ""  # keeps the planner from copying a step into each place that uses it
    condition: str = ""  # on which the table is read
    most_columns: int = 20_000
    most_selects: int = 150
    longest_name: int | None = None  # in bytes
    strict: bool = False  # an overflow or an underflow stops the query, and a constant is a decimal
    ignores_case: bool = True

    def number(self, number: float) -> str:
        if math.isinf(number):
            return "-" * (number < 0) + self.infinity
        text = plain(number)
        # SQLite may misread digits that lie almost halfway between two floats.
        if self.name == "sqlite" and abs(Decimal(text) - Decimal(number)) > Decimal(math.ulp(number) * 0.49):
            text = f"{number:.18e}"
        return text if "e" in text or ("." in text and self.float_ending == ".0") else text + self.float_ending

    def text(self, text: str) -> str:
        """A literal on one line, which neither a terminal nor a template engine acts on."""
        if self.name == "spark":
            return "'" + re.sub(f"{ESCAPED}|'", lambda match: f"\\u{ord(match[0]):04x}", text) + "'"
        if "\0" in text and self.name == "postgres":
            raise DotscoreError(f"{quoted(text)} holds a NUL, which PostgreSQL cannot. Take it out of the schema.")
        pieces = re.split(f"({ESCAPED})", text)
        literals = [
            self.character.format(ord(piece)) if place % 2 else exp.Literal.string(piece).sql(self.name)
            for place, piece in enumerate(pieces)
            if piece
        ]
        return f"({' || '.join(literals)})" if len(literals) > 1 else (*literals, "''")[0]

    def identifier(self, name: str) -> str:
        if "\0" in name or (self.name == "spark" and "${" in name):
            raise DotscoreError(f"{self.name} cannot name a column {quoted(name)}. Rename it in the schema.")
        if self.longest_name and len(name.encode()) > self.longest_name:
            problem = f"{self.name} would cut the column name {quoted(name)} to {self.longest_name} bytes"
            raise DotscoreError(f"{problem}. Give it a shorter name in the schema.")
        return exp.to_identifier(name, quoted=True).sql(self.name).replace("\n", KEPT_BREAK)

    def require_distinct(self, names: list[str]) -> None:
        key = str.lower if self.ignores_case else str
        for _, alike in groupby(sorted(names, key=key), key):
            first, *others = alike
            if others:
                problem = f"{self.name} cannot tell the columns {quoted(first)} and {quoted(others[0])} apart"
                raise DotscoreError(f"{problem}. Rename one.")


def comment(text: str) -> str:
    """In Spark, a comment that ends in a backslash takes the next line too."""
    return re.sub(rf"{FILLED_IN}|\\$", lambda match: f"\\x{ord(match[0]):x}", printable(text))


DUCKDB = Engine(
    "duckdb",
    {
        "text": 'CAST(a AS TEXT) COLLATE "binary"',
        "is stored": f"REGEXP_MATCHES(LOWER(TYPEOF(a)), {_STORED})",
        "is narrow": "TYPEOF(a) = 'FLOAT'",
        "log2": "CASE WHEN a > 0 THEN LOG2(a) END",
        "log10": "CASE WHEN a > 0 THEN LOG10(a) END",
        "sign": "CAST(SIGN(a) AS DOUBLE)",
        # A Parquet file's statistics leave NaN out, and the planner settles comparisons and ISNAN by them.
        "without nan": "CASE WHEN ISFINITE(a) OR ISINF(a) THEN a END",
        "is absent": "a IS NULL OR NOT (ISFINITE(a) OR ISINF(a))",
        "finite": "CASE WHEN ISFINITE(a) THEN a END",
        "fits": "ISFINITE(a) AND a <= b",
        "before lower": "REPLACE(a, 'İ', 'i' || CHR(775))",  # whose dot its LOWER would drop
        # One search of a list and an index into another take half the time of a CASE.
        "position": "LIST_POSITION([b], a)",
        "at": "LIST_EXTRACT([b], a)",
    },
    most_columns=100_000,
)
SPARK = Engine(
    "spark",
    {
        "is stored": f"TYPEOF(a) RLIKE {_STORED}",
        "is narrow": "TYPEOF(a) = 'float'",
        "log10": "LOG10(a)",
        "parse": "TRY_CAST(a AS DOUBLE)",  # its $ lets a line separator follow the digits
        "barrier": "IF(SPARK_PARTITION_ID() >= 0, a, NULL)",  # no filter is moved past what may vary between runs
        # Its FLOOR and CEIL give a BIGINT, and clamp what does not fit.
        **{name: f"IF(ABS(a) < 1e18, CAST({name.upper()}(a) AS DOUBLE), a)" for name in ("floor", "ceil")},
    },
    condition=r"ASSERT_TRUE(LENGTH('\u0041') = 1, 'texts would be misread: "
    "SET spark.sql.parser.escapedStringLiterals = false') IS NULL",
    most_selects=40,  # its analyzer makes 100 passes, and a SELECT takes two
)
POSTGRES = Engine(
    "postgres",
    {
        "+": f"CASE WHEN SIGN(a) <> SIGN(b) OR {_OVERFLOW_GUARD} THEN a + b END",
        "-": f"CASE WHEN SIGN(a) = SIGN(b) OR {_OVERFLOW_GUARD} THEN a - b END",
        "*": f"CASE WHEN a = 0 OR b = 0 THEN a * b {_within_range('LN(ABS(a)) + LN(ABS(b))', 'a * b')} END",
        "/": f"CASE WHEN b = 0 THEN NULL WHEN a = 0 THEN a / b {_within_range('LN(ABS(a)) - LN(ABS(b))', 'a / b')} END",
        "**": "CASE WHEN a = 0 THEN POWER(a, NULLIF(b, -ABS(NULLIF(b, 0)))) WHEN a < 0 AND b <> FLOOR(b) THEN NULL "
        f"{_within_range('LN(ABS(a)) * SIGN(b) * LEAST(GREATEST(ABS(b), 1e-99), 1e99)', 'POWER(a, b)')} END",
        "log10": "CASE WHEN a > 0 THEN LOG10(a) END",
        # A boolean has no cast to a number, and a query must suit any column, so every cell goes through its text.
        "text": 'CAST(a AS TEXT) COLLATE "C"',
        "is stored": "PG_TYPEOF(a) IN ('float8', 'float4', 'int4', 'int8')",
        "is narrow": "PG_TYPEOF(a) = 'float4'::regtype",
        "stored number": "CASE WHEN PG_TYPEOF(a) = 'float4'::regtype THEN a::text::float4 ELSE a::text::float8 END",
        "digits": f"CASE WHEN a ~ '{NUMBER}' AND a !~ '[eE].?[0-9]{{5}}' "
        f"THEN TRANSLATE(a, '{MARKS}', '-')::numeric END",
        "parse": f"CASE WHEN ABS(a) < 4e-324 THEN 0 WHEN ABS(a) <= {LARGEST} THEN a::float8 END",
    },
    infinity="'Infinity'::float8",
    float_ending="",
    fence="OFFSET 0",
    condition="(CASE WHEN CURRENT_SETTING('extra_float_digits')::int > 0 THEN 'true' "
    "ELSE 'floats would lose digits: SET extra_float_digits = 1' END)::boolean",
    most_columns=1600,
    longest_name=63,
    strict=True,
    ignores_case=False,
)
_UNGROUPED = "REPLACE(a, ',', '')"
SQLITE = Engine(
    "sqlite",
    {
        "text": "IIF(TYPEOF(a) = 'real', QUOTE(a), CAST(a AS TEXT))",  # a cast keeps only 15 digits
        "is stored": "TYPEOF(a) IN ('real', 'integer')",
        "stored number": "CAST(a AS REAL)",
        "without nan": "a",
        "is absent": "a IS NULL",
        # With no regular expressions, each thousands mark becomes a comma, and must stand where PRINTF puts one.
        "digits": f"CASE WHEN a NOT GLOB '*,*' OR a GLOB '*.[0-9]*' AND a NOT GLOB '*[{MARKS[2:]}]*' THEN "
        + "REPLACE(" * (len(GROUPING) + 1)
        + f"a, '{MINUS}', '-')"
        + "".join(f", CHAR({ord(mark)}), ',')" for mark in GROUPING)
        + " END",
        # A cast reads any text as a number, but a comparison reads only one that is well formed.
        "parse": f"CASE WHEN CAST({_UNGROUPED} AS NUMERIC) = {_UNGROUPED} AND (a NOT GLOB '*,*' OR a NOT GLOB "
        f"'*[.eE]*,*' AND LTRIM(a, '+') || '.' GLOB PRINTF('%,d', {_UNGROUPED}) || '[.eE]*') "
        f"THEN CAST({_UNGROUPED} AS REAL) END",
        "holds": "a GLOB b",
        "greatest": "MAX(a, b)",
        "least": "MIN(a, b)",
        "sign": "CAST(SIGN(a) AS REAL)",
    },
    infinity="9e999",
    float_ending=".0",
    character="CHAR({})",
    fence="LIMIT -1 OFFSET 0",
    most_columns=2000,
)
ENGINES = {engine.name: engine for engine in (DUCKDB, POSTGRES, SQLITE, SPARK)}

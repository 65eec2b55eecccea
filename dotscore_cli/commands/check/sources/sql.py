"""Finds the columns that a query gives, and any feature that it passes on under another's name."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import takewhile

import sqlglot
from sqlglot import exp

from dotscore_cli.commands.check.sources.listing import Listed, Listing, Mislabel, UnreadableError
from dotscore_cli.schema.names import fold

DIALECTS = ("duckdb", "postgres", "snowflake", "bigquery", "databricks", "tsql", "mysql", "trino", "oracle")
BRACKETED = re.compile(r"[\s,.]\[[^\W\d][\w ]*\]")  # a name, which other dialects take for an array
MACRO = "dotscore_macro"
JINJA = re.compile(
    r"""\{\#.*?\#\} | \{\{[-+]?\s*config\s*\((?:"[^"]*"|'[^']*'|[^"'])*?\)\s*[-+]?\}\}
    | \{\{[-+]?\s*(?P<call>\w*).*?\}\} | \{%[-+]?\s*(?P<tag>\w+).*?%\} | (?P<unclosed>\{[{%\#].*)""",
    re.VERBOSE | re.DOTALL,
)
VALUES = ("ref", "source", "this", "var", "env_var")
FILTER = re.compile(r"(?is)(\s|--[^\n]*+)*+((where|and|or|limit)\b(?!.*\b(union|except|intersect)\b|.*;.*\w).*)?")
COMPILED = "Run dbt compile, and list the file under target/compiled/ instead."
ALONE = "Keep the SELECT in a file of its own."
NAME_THEM = "Name each column in the SELECT."
UNCHANGED = (exp.Cast, exp.Paren, exp.Coalesce, exp.Round, exp.Nullif)  # what leaves a column what it was


@dataclass(frozen=True)
class QueryColumn:
    name: str
    line: int | None
    holds: frozenset[str] = frozenset()  # the features that it is, or else is made of
    renamings: frozenset[tuple[Mislabel, bool]] = frozenset()  # on its way here, each with whether it is a mere copy
    doubt: UnreadableError | None = None  # so that it may be any columns at all

    @cached_property
    def key(self) -> str:
        return fold(self.name)


Relations = Mapping[str, Callable[[], list[QueryColumn]]]


def sql_listing(text: str, part: str, features: Sequence[str]) -> Listing:
    """`part` names a CTE or a view, to be read in place of the last query."""
    lineage, relations, last = _Lineage(features), dict[str, Callable[[], list[QueryColumn]]](), None
    declared: dict[str, list[exp.Expr]] = {}  # each table's columns, which an INSERT that names none fills in order
    for statement in _statements(_without_jinja(text)):
        target = statement.this if isinstance(statement, exp.Create | exp.Insert) else None
        table = fold(found.name) if target and (found := target.find(exp.Table)) else ""
        names = target.expressions if isinstance(target, exp.Schema) else []
        if isinstance(statement, exp.Create):
            names = declared[table] = [x if isinstance(x, exp.Identifier) else x.this for x in names if _is_column(x)]
        elif not statement.args.get("by_name"):
            names = names or declared.get(table, [])
        query = statement.expression if target else statement.this if isinstance(statement, exp.Copy) else statement
        if isinstance(query, exp.Query):
            scope = lineage.with_ctes(statement, relations) if target else dict(relations)
            last = partial(lineage.columns, query, scope, names)
            relations |= lineage.with_ctes(query, scope) if part else {}
            if isinstance(statement, exp.Create):
                relations[table] = last
        elif statement.find(exp.Select):
            last = partial(list, [_doubt(statement, "the last SELECT is part of another statement", ALONE)])
    if (chosen := relations.get(fold(part)) if part else last) is None:
        advice = COMPILED if JINJA.search(text) else "Point to the query that gives the features."
        raise UnreadableError(None, f"there is no {f'CTE or view called {part}' if part else 'SELECT'} here", advice)
    columns = chosen()
    for column in columns:
        if column.doubt:
            raise column.doubt
    entries = tuple(Listed(column.name, column.line) for column in columns)
    return Listing(entries[0].line if entries else None, entries, mislabels=_mislabels(columns))


def _without_jinja(text: str) -> str:
    """With every line where it was. A block may only filter rows, as `is_incremental()` does."""
    kept, branch, depth, end = list[str](), "", 0, 0
    for match in takewhile(lambda match: not match["unclosed"], JINJA.finditer(text)):
        between, tag, end = text[end : match.start()], match["tag"], match.end()
        is_silent = match["call"] is None and tag != "include"
        between += "" if is_silent else "dbt_value" if match["call"] in VALUES else MACRO
        between += "\n" * match[0].count("\n")
        kept.append("\n" * between.count("\n") if depth else between)
        branch = branch + between if depth else ""
        if tag and not FILTER.fullmatch(branch):
            line = text.count("\n", 0, end) + 1 - branch.count("\n")
            raise UnreadableError(line, "this Jinja block may hide or change columns", COMPILED)
        branch = "" if tag else branch
        depth += tag in ("if", "for", "macro", "call") or (tag == "set" and "=" not in match[0])
        depth -= tag in ("endif", "endfor", "endmacro", "endcall", "endset")
    return "".join([*kept, text[end:]])


def _statements(text: str) -> list[exp.Expr]:
    """In the first dialect that can read them all."""
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    lines: list[int] = []
    for dialect in ("tsql", *DIALECTS) if BRACKETED.search(text) else DIALECTS:
        try:
            statements = [statement for statement in sqlglot.parse(text, dialect) if statement]
            unparsed = (str(each.expression) for each in statements if isinstance(each, exp.Command))
            if not any(re.search(r"(?i)\bselect\b", each) for each in unparsed):
                return statements
        except (
            sqlglot.errors.SqlglotError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:  # its own slips
            lines += [each["line"] for each in getattr(error, "errors", ()) if each["line"]]
    advice = COMPILED if MACRO in text else ALONE
    raise UnreadableError(max(lines, default=None), "this SQL cannot be parsed in any dialect", advice)


class _Lineage:
    def __init__(self, features: Sequence[str]) -> None:
        self._features = {fold(name): name for name in features}

    def with_ctes(self, query: exp.Expr, outer: Relations) -> Relations:
        scope = dict(outer)
        for cte in query.args["with_"].expressions if query.args.get("with_") else ():
            scope[fold(cte.alias)] = cache(partial(self.columns, cte.this, dict(scope), cte.args["alias"].columns))
        return scope

    def columns(self, query: exp.Expr, outer: Relations, names: Sequence[exp.Expr] = ()) -> list[QueryColumn]:
        """`names` rename the first columns, as in `t (a, b)`."""
        columns = self._given(query, self.with_ctes(query, outer))
        if names and any(column.doubt for column in columns):
            return columns
        renamed = [self._made(x.name, _line(x), [column], True) for x, column in zip(names, columns, strict=False)]
        return [*renamed, *columns[len(renamed) :]]

    def _given(self, query: exp.Expr, scope: Relations) -> list[QueryColumn]:
        if isinstance(query, exp.Subquery):
            return self.columns(query.this, scope)
        if isinstance(query, exp.Table) and not query.db and fold(query.name) in scope:
            return scope[fold(query.name)]()
        if isinstance(query, exp.SetOperation):
            return self._stacked(query, self.columns(query.left, scope), self.columns(query.right, scope))
        if not isinstance(query, exp.Select):
            return [_doubt(query, "* stands for the columns of a table, which are not in this file", NAME_THEM)]
        tables, unknown = dict[str, list[QueryColumn]](), "* stands for columns that depend on the engine or the data"
        for clause in filter(None, [query.args.get("from_"), *(query.args.get("joins") or ())]):
            table, alias = clause.this, clause.this.args.get("alias")
            columns = self.columns(table, scope, alias.columns if alias else ())
            using = {fold(key.name) for key in clause.args.get("using") or ()}
            if using & self._features.keys() or clause.args.get("method") or table.args.get("pivots"):
                columns = [*columns, _doubt(table, unknown, NAME_THEM)]
            tables[fold(table.alias_or_name) or str(len(tables))] = columns
        if query.args.get("laterals") or query.args.get("pivots") or not tables:
            tables[""] = [_doubt(query, unknown, NAME_THEM)]
        keys = {fold(key.name) for join in query.args.get("joins") or () for key in join.args.get("using") or ()}
        return [column for item in query.expressions for column in self._selected(item, tables, keys)]

    def _stacked(self, union: exp.SetOperation, top: list[QueryColumn], bottom: list[QueryColumn]) -> list[QueryColumn]:
        """The lower query's columns take the upper's names, by position."""
        if union.args.get("by_name"):
            below = {column.key: column for column in bottom}
            bottom = [*(below.pop(column.key, column) for column in top), *below.values()]
        if doubts := [column for column in (*top, *bottom) if column.doubt and not column.name]:
            return doubts
        if len(top) != len(bottom):
            return [_doubt(union.right, "this query has another number of columns than the one above", NAME_THEM)]
        lower = (self._made(a.name, b.line, [b], True) for a, b in zip(top, bottom, strict=True))
        return [
            replace(a, renamings=a.renamings | b.renamings, doubt=a.doubt or b.doubt)
            for a, b in zip(top, lower, strict=True)
        ]

    def _selected(self, item: exp.Expr, tables: Mapping[str, list[QueryColumn]], keys: set[str]) -> list[QueryColumn]:
        if isinstance(item, exp.Star):
            first, *others = tables.values()
            joined = (column for table in others for column in table if column.key not in keys)
            return self._starred(item, [*first, *joined], tables)
        if isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            nested = [_doubt(item, "* stands for fields that are not in this file", NAME_THEM)]
            return self._starred(item.this, tables.get(fold(item.table), nested), tables)
        return [self._computed(item, tables)]

    def _starred(
        self, star: exp.Star, columns: list[QueryColumn], tables: Mapping[str, list[QueryColumn]]
    ) -> list[QueryColumn]:
        if star.args.get("ilike"):
            return [_doubt(star, "* stands for the columns that match a pattern", NAME_THEM)]
        gone = {fold(each.name) for each in star.args.get("except_") or ()}
        changed = {fold(each.alias): each for each in star.args.get("replace") or ()}
        changed |= {fold(each.this.name): each for each in star.args.get("rename") or ()}
        kept = (column for column in columns if column.key not in gone)
        made = {name: self._computed(item, tables) for name, item in changed.items()}
        # What is left has been made of the columns of a table that is not in this file.
        return [*(made.pop(column.key, column) for column in kept), *made.values()]

    def _computed(self, item: exp.Expr, tables: Mapping[str, list[QueryColumn]]) -> QueryColumn:
        read = []
        for column in item.find_all(exp.Column):
            name, among = fold(column.name), [tables[x]] if (x := fold(column.table)) in tables else tables.values()
            found = [each for table in among for each in table if each.key == name]
            hidden = (each for table in among for each in table if each.doubt and each.doubt.advice == COMPILED)
            read += found or list(hidden) or [self._made(column.name, None, [], True)]
        read += [self._made(key, None, [], True) for key in _keys_in(item)]
        core = item.unalias()
        while isinstance(core, UNCHANGED):
            core = core.this
        name = item.alias or (core.name if isinstance(core, exp.Column) else item.sql(comments=False))
        made = self._made(name, _line(item), read, isinstance(core, exp.Column) and len(read) == 1)
        if MACRO in item.sql(comments=False):
            doubt = _doubt(item, "a macro hides what is selected here", COMPILED)
            return replace(made, doubt=doubt.doubt) if item.alias else doubt
        return made

    def _made(self, name: str, line: int | None, read: Sequence[QueryColumn], is_copy: bool) -> QueryColumn:
        holds = frozenset[str]().union(*(column.holds for column in read))
        renamings = {renaming for column in read for renaming in column.renamings}
        if feature := self._features.get(fold(name)):
            if feature not in holds:
                renamings.update((Mislabel(feature, other, line), is_copy and len(holds) == 1) for other in holds)
            holds = frozenset([feature])
        return QueryColumn(name, line, holds, frozenset(renamings), next((x.doubt for x in read if x.doubt), None))


def _is_column(part: exp.Expr) -> bool:
    return isinstance(part, exp.Identifier | exp.ColumnDef)


def _keys_in(item: exp.Expr) -> Iterator[str]:
    """The fields that it takes out of JSON, a map or a struct, as in `payload ->> 'income'`."""
    for node in item.find_all(exp.JSONPath, exp.Bracket, exp.Dot):
        last = node.expression or (node.expressions or [node])[-1]
        if isinstance(last, exp.JSONPathKey | exp.Literal | exp.Identifier):
            yield last.name


def _mislabels(columns: Sequence[QueryColumn]) -> tuple[Mislabel, ...]:
    """One feature may be made from another, as `ln(income) AS log_income` is, but not each from the other.

    Nor may it be a copy of another, unless its name says so, as in `last.income AS last_income`.
    """
    renamings = {renaming for column in columns for renaming in column.renamings}

    def is_circular(label: Mislabel) -> bool:
        reached = [label.holds]
        for name in reached:
            reached += {other.holds for other, _ in renamings if other.name == name}.difference(reached)
        return label.name in reached

    wrong = {x for x, is_copy in renamings if is_circular(x) or (is_copy and fold(x.holds) not in fold(x.name))}
    return tuple(sorted(wrong, key=lambda label: (label.line or 0, label.name, label.holds)))


def _doubt(node: exp.Expr, message: str, advice: str) -> QueryColumn:
    return QueryColumn("", None, doubt=UnreadableError(_line(node), message, advice))


def _line(node: exp.Expr) -> int | None:
    return min((each.meta["line"] for each in node.walk() if "line" in each.meta), default=None)

"""Reads JSON, TOML and YAML into values that know their lines, which the usual parsers forget."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import yaml

from dotscore_cli.commands.check.sources.listing import NUMBER, UnreadableError, Written, put

TOKEN = re.compile(
    r"""\s+ | \#.* | (?P<token> "{3}(?s:\\.|[^\\])*?"{3,5} | '{3}(?s:.)*?'{3,5} | "(?:\\.|[^"\\])*+" | '[^']*'
    | [][{},=:] | \d{4}-\d\d-\d\d[ Tt]\d\d:[\w:.+-]+ | \d\d:[\d:.]+ | [^][{},=:\s\#"']+ )""",
    re.VERBOSE,
)


def read_json(text: str) -> Written:
    try:
        json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError) as error:
        raise UnreadableError(getattr(error, "lineno", None), f"this is not valid JSON: {error}", "Mend it.") from error
    return _Tokens(text, lambda token: json.loads(token, parse_float=Decimal, parse_constant=Decimal)).value()


def read_toml(text: str) -> Written:
    import tomllib

    try:
        tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise UnreadableError(int(line[1]) if line else None, f"this is not valid TOML: {error}", "Mend it.") from error
    return _Tokens(text, lambda token: tomllib.loads(f"x = {token}", parse_float=Decimal)["x"]).tables()


class _Tokens:
    """Walks a text that its own parser has passed. JSON is written as TOML's inline values are, with : for =."""

    def __init__(self, text: str, decode: Callable[[str], Any]) -> None:
        self._decode, self._tokens = decode, self._scan(text)
        self._next, self._line = next(self._tokens, ("", 1))

    @staticmethod
    def _scan(text: str) -> Iterator[tuple[str, int]]:
        line = 1
        for match in TOKEN.finditer(text):
            if match["token"]:
                yield match[0], line
            line += match[0].count("\n")

    def _take(self) -> str:
        taken, (self._next, self._line) = self._next, next(self._tokens, ("", self._line))
        return taken

    def _skip(self, token: str) -> bool:
        return self._next == token and bool(self._take())

    def value(self) -> Written:
        line, token = self._line, self._take()
        if token not in ("[", "{"):
            scalar = self._decode(token)
            is_plain = isinstance(scalar, str | Decimal)
            return Written(Decimal(scalar) if type(scalar) is int else scalar if is_plain else None, line)
        items, entries = list[Written](), dict[str, Written]()
        while not self._skip("]" if token == "[" else "}"):
            if token == "[":
                items.append(self.value())
            else:
                self._pair(entries)
            self._skip(",")
        return Written(tuple(items) if token == "[" else entries, line)

    def tables(self) -> Written:
        table = root = dict[str, Written]()
        while self._next:
            line = self._line
            if not self._skip("["):
                self._pair(table)
            elif self._skip("["):
                *outer, key = self._keys()
                self._take()
                parent, table = _table(root, outer, line), {}
                above = parent.get(key, Written((), line))
                assert isinstance(above.content, tuple)
                parent[key] = Written((*above.content, Written(table, line)), above.line)
            else:
                table = _table(root, self._keys(), line)
        return Written(root, 1)

    def _pair(self, table: dict[str, Written]) -> None:
        line, (*outer, key) = self._line, self._keys()
        put(_table(table, outer, line), key, replace(self.value(), line=line))

    def _keys(self) -> list[str]:
        keys: list[str] = []
        while (token := self._take()) not in ("=", ":", "]"):
            keys += [self._decode(token)] if token[0] in "\"'" else filter(None, token.split("."))
        return keys


def _table(table: dict[str, Written], keys: list[str], line: int) -> dict[str, Written]:
    for key in keys:
        inner = table.setdefault(key, Written({}, line)).content
        inner = inner[-1].content if isinstance(inner, tuple) else inner
        assert isinstance(inner, dict)
        table = inner
    return table


def read_yaml(text: str) -> Written:
    """Several documents are a list of them."""
    try:
        documents = [_of_node(node, {}) for node in yaml.compose_all(text, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise UnreadableError(mark and mark.line + 1, f"this is not valid YAML: {problem}", "Mend it.") from error
    return documents[0] if len(documents) == 1 else Written(tuple(documents), 1)


def _of_node(node: yaml.Node, made: dict[int, Written]) -> Written:
    """`made` keeps aliases from multiplying the work."""
    if id(node) in made:
        return made[id(node)]
    line = node.start_mark.line + 1
    if not node.tag.endswith((":str", ":seq", ":map", ":int", ":float", ":python/tuple")):
        value = Written(UnreadableError(line, f"what the tag {node.tag} makes is unknown", "Write the value."), line)
    elif isinstance(node, yaml.ScalarNode):
        is_number = not node.style and NUMBER.fullmatch(node.value)
        value = Written(Decimal(node.value) if is_number else node.value, line)
    elif isinstance(node, yaml.SequenceNode):
        value = Written(tuple(_of_node(item, made) for item in node.value), line)
    else:
        own, merged = dict[str, Written](), dict[str, Written]()
        for key, item in node.value:
            if key.value != "<<":
                put(own, str(key.value), replace(_of_node(item, made), line=key.start_mark.line + 1))
                continue
            for other in reversed(item.value) if isinstance(item, yaml.SequenceNode) else [item]:
                merged |= entries if isinstance(entries := _of_node(other, made).known().content, dict) else {}
        value = Written(merged | own, line)
    return made.setdefault(id(node), value)

"""Works out a constant in Python code without running it, and refuses one that the code may change."""

import ast
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache

from dotscore_cli.commands.check.sources.listing import Listed, Listing, UnreadableError, Written, listing_at, put
from dotscore_cli.schema.types import MAX_FEATURES
from dotscore_cli.schema.wording import closest, quoted

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = ast.Module | ast.ClassDef | Function | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

CHANGING_METHODS = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "update", "setdefault", "popitem"),
    *("move_to_end", "__setitem__", "__delitem__", "__iadd__", "__imul__", "__ior__"),
}
CHANGING_FUNCTIONS = {"shuffle", "heapify", "heappush", "heappop", "insort", "setitem", "delitem", "iadd"}
SAME_ORDER = {"list", "tuple", "dict", "OrderedDict", "MappingProxyType", "array", "asarray", "Index"}
SAME_NUMBER = {"float", "float32", "float64", "Decimal"}
ENUMS = {"Enum", "IntEnum", "StrEnum"}
FIELDLESS_BASES = {*ENUMS, "object", "str", "int", "ABC", "Generic", "BaseModel", "NamedTuple", "TypedDict", "Struct"}
ONCE = "Write it once, as a list or a sum of lists, and let other code change only a copy."


def python_listing(text: str, path: str) -> Listing:
    try:
        with warnings.catch_warnings(action="ignore"):
            code = _Code(text)
    except (SyntaxError, ValueError, MemoryError) as error:
        message = f"this Python cannot be parsed: {getattr(error, 'msg', error)}"
        advice = "Mend it or, if its syntax is newer, run dotscore on a newer Python."
        raise UnreadableError(getattr(error, "lineno", None), message, advice) from error
    return code.listing(path)


class _Code:
    def __init__(self, text: str) -> None:
        self._module, self._parent = ast.parse(text), dict[ast.AST, ast.AST]()
        self._lines = text.encode().splitlines()
        self._mentions = defaultdict[str, list[ast.AST]](list)
        self._sharing: list[ast.Global | ast.Nonlocal] = []
        self._values: dict[ast.stmt, Written] = {}
        nodes: list[ast.AST] = [self._module]
        for node in nodes:
            if name := _name_of(node):
                self._mentions[name].append(node)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self._sharing.append(node)
            for child in ast.iter_child_nodes(node):
                self._parent[child] = node
                nodes.append(child)
        self._bindings = defaultdict[tuple[str, ast.AST], list[ast.AST]](list)
        for node in (node for named in self._mentions.values() for node in named if _binds(node)):
            self._bindings[_name_of(node), self._scope(node)].append(node)
        self._fields, self._callees = cache(self._fields_of), cache(self._functions_named)

    def listing(self, path: str) -> Listing:
        name, _, rest = path.partition(".")
        found = self._definition(name, self._module)
        while isinstance(found, ast.ClassDef | Function) and rest:
            name, _, rest = rest.partition(".")
            found = self._definition(name, found)
        if isinstance(found, ast.ClassDef):
            return Listing(found.lineno, tuple(self._fields(found).values()))
        return listing_at(self._assigned(name, found), rest)

    def _scope(self, node: ast.AST) -> ast.AST:
        """Where the node is evaluated, which for a default is outside its function."""
        parent = self._parent[node]
        if isinstance(parent, ast.arguments):
            return self._parent[parent] if isinstance(node, ast.arg) else self._scope(self._parent[parent])
        if isinstance(parent, ast.NamedExpr) and isinstance(outer := self._scope(parent), Comprehension):
            return self._scope(outer)
        is_inside = isinstance(parent, Scope | Comprehension) and node not in getattr(parent, "decorator_list", ())
        return parent if is_inside else self._scope(parent)

    def _owner(self, name: str, node: ast.AST) -> ast.AST:
        """The scope whose variable `name` is, where it stands at `node`."""
        scope = first = self._scope(node)
        while scope is not self._module:
            here = self._bindings[name, scope]
            shared = [each for each in self._sharing if name in each.names and self._scope(each) is scope]
            if shared and isinstance(shared[0], ast.Global):
                return self._module
            if isinstance(scope, ast.ClassDef):  # whose variables are seen only in its own body, once they are set
                here = [each for each in here if scope is first and (each is node or _line(each) < _line(node))]
            if here and not shared:
                break
            scope = self._scope(scope)
        return scope

    def _uses(self, name: str, scope: ast.AST) -> Iterator[ast.AST]:
        for node in self._mentions[name]:
            if isinstance(scope, ast.ClassDef) if isinstance(node, ast.Attribute) else self._owner(name, node) is scope:
                yield node

    def _definition(self, name: str, scope: ast.AST) -> ast.stmt:
        """The one statement that gives the name a value, and always does."""
        bindings = [node for node in self._uses(name, scope) if _binds(node) or _is_stored(node)]
        bindings = sorted((node for node in bindings if not _only_declares(self._parent[node])), key=_line)
        if not bindings:
            raise UnreadableError(getattr(scope, "lineno", None), f"there is no {name} here", self._hint(name))
        first, *later = bindings
        if scope is self._module:
            later += [node for node in self._mentions["*"] if _line(node) > _line(first)]
            later += self._uses("exec", scope)
            later += [node for node in self._mentions["globals"] if self._change_at(self._parent[node], set())]
        if later:
            raise UnreadableError(_line(later[0]), f"{name} may be set again here, after line {_line(first)}", ONCE)
        if isinstance(first, ast.alias):
            advice = "Point to the file that defines the list, and write all of it there."
            raise UnreadableError(first.lineno, f"{name} is imported, and imports are not followed", advice)
        statement = first if isinstance(first, ast.stmt) else self._parent[first]
        if self._parent[statement] is not scope or not isinstance(statement, ast.stmt):
            raise UnreadableError(_line(first), f"what {name} holds depends on how the code runs", ONCE)
        return statement

    def _hint(self, name: str) -> str:
        for node in filter(_binds, self._mentions[name]):
            if isinstance(scope := self._scope(node), ast.ClassDef | Function):
                return f"Did you mean {quoted(f'{scope.name}.{name}')}?"
        near = closest(name, (other for other, nodes in self._mentions.items() if any(map(_binds, nodes))))
        return f"Did you mean {quoted(near)}?" if near else "Correct the name in the source's entry."

    def _assigned(self, name: str, statement: ast.stmt) -> Written:
        if statement not in self._values:
            if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
                raise UnreadableError(statement.lineno, f"what {name} holds depends on how the code runs", ONCE)
            value = replace(self._value(statement.value), line=statement.lineno)
            if isinstance(value.content, tuple | dict) and not _is_frozen(statement.value):
                for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                    if line := self._change_of(target, set()):
                        raise UnreadableError(line, f"{name} is changed here, after line {statement.lineno}", ONCE)
            self._values[statement] = value
        return self._values[statement]

    def _change_of(self, variable: ast.AST, seen: set[ast.AST], depth: int = 0) -> int | None:
        """A line at which the list is changed in place, where a variable holds it inside `depth` other collections."""
        if isinstance(variable, ast.Tuple | ast.List):
            return _first(self._change_of(part, seen, depth - 1) for part in variable.elts if depth)
        if isinstance(variable, ast.Subscript):
            return self._change_of(variable.value, seen, depth + 1)
        if variable in seen or not (name := _name_of(variable)):
            return None
        seen.add(variable)
        is_attribute = isinstance(variable, ast.Attribute)
        uses = self._mentions[name] if is_attribute else self._uses(name, self._owner(name, variable))
        return _first(self._change_at(use, seen, depth) for use in uses)

    def _change_at(self, node: ast.AST, seen: set[ast.AST], depth: int = 0) -> int | None:
        """Follows the list into other names and collections, and through the file's own functions."""
        others: list[ast.AST] = []
        match parent := self._parent[node]:
            case ast.AugAssign(target=target) if target is node and not depth:
                return parent.lineno
            case ast.Attribute(attr=method) if method in CHANGING_METHODS and not depth:
                return parent.lineno
            case ast.Attribute(attr="get" | "values" | "items" as method) if depth:
                return self._change_at(self._parent[parent], seen, depth + {"get": -1, "values": 0, "items": 1}[method])
            case ast.keyword() if isinstance(call := self._parent[parent], ast.Call) and _name_of(call.func) == "dict":
                return self._change_at(call, seen, depth + 1)
            case ast.Call(function, [first, *_]) if first is node and _changes_its_argument(function) and not depth:
                return parent.lineno
            case ast.Subscript(value=whole, slice=index) if whole is node:
                if _is_stored(parent):
                    return None if depth else parent.lineno
                return None if isinstance(index, ast.Slice) else self._change_at(parent, seen, max(depth - 1, 0))
            case ast.IfExp() | ast.BoolOp():
                return self._change_at(parent, seen, depth)
            case ast.Tuple() | ast.List() | ast.Dict():
                return self._change_at(parent, seen, depth + 1)
            case ast.For(target, items) | ast.comprehension(target, items) if items is node and depth:
                return self._change_of(target, seen, depth - 1)
            case ast.Return() if parent not in seen:
                seen.add(parent)
                calls = (self._parent[each] for each in self._mentions[_name_of(self._scope(parent))])
                return _first(self._change_at(call, seen, depth) for call in calls if isinstance(call, ast.Call))
            case ast.Assign(targets, value) if value is node:
                others += targets
            case ast.AnnAssign(target, value=value) | ast.NamedExpr(target, value) if value is node:
                others.append(target)
            case ast.Call() | ast.keyword() | ast.arguments():
                others += self._parameters(node)
        return _first(self._change_of(other, seen, depth) for other in others)

    def _parameters(self, argument: ast.AST) -> Iterator[ast.arg]:
        """Those that an argument or a default may become."""
        parent = self._parent[argument]
        if isinstance(parent, ast.arguments):
            backwards = zip(reversed(parent.posonlyargs + parent.args), reversed(parent.defaults), strict=False)
            pairs = (*backwards, *zip(parent.kwonlyargs, parent.kw_defaults, strict=True))
            yield from (parameter for parameter, default in pairs if default is argument)
        call = self._parent[parent] if isinstance(parent, ast.keyword) else parent
        if not isinstance(call, ast.Call):
            return
        for function in self._callees(_name_of(call.func)):
            own = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
            own = [parameter for parameter in own if parameter.arg not in ("self", "cls")]
            yield from (each for each, given in zip(own, call.args, strict=False) if given is argument)
            yield from (each for each in own if isinstance(parent, ast.keyword) and each.arg == parent.arg)

    def _functions_named(self, name: str) -> list[Function]:
        return [
            function
            for callee in self._mentions[name]
            for function in (callee.body if isinstance(callee, ast.ClassDef) else [callee])
            if isinstance(function, Function) and (function is callee or function.name == "__init__")
        ]

    def _value(self, node: ast.expr) -> Written:
        try:
            return self._worked_out(node)
        except UnreadableError as error:
            return Written(error, node.lineno)

    def _worked_out(self, node: ast.expr) -> Written:
        line = node.lineno
        match node:
            case ast.Constant(float(value)) if value and math.isfinite(value):
                # As it is typed, since zeros at its end are digits too.
                return Written(Decimal(self._lines[line - 1][node.col_offset : node.end_col_offset].decode()), line)
            case ast.Constant(int() | float() as value) if not isinstance(value, bool):
                return Written(Decimal(value), line)
            case ast.Constant(value):
                return Written(value if isinstance(value, str) else None, line)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                if isinstance(number := self._worked_out(operand).content, Decimal):
                    return Written(number.copy_negate() if isinstance(sign, ast.USub) else number, line)
            case ast.List(items) | ast.Tuple(items):
                parts = (self._items(x.value) if isinstance(x, ast.Starred) else [self._value(x)] for x in items)
                return Written(tuple(item for part in parts for item in part), line)
            case ast.Dict(keys, values):
                return self._mapping(list(zip(keys, values, strict=True)), line)
            case ast.BinOp(left, ast.Add(), right):
                return Written((*self._items(left), *self._items(right)), line)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._mapping([(None, left), (None, right)], line)
            case ast.Name(name):
                return self._named(name, self._owner(name, node), line)
            case ast.Attribute(ast.Name(owner) as outer, name):
                if isinstance(scope := self._definition(owner, self._owner(owner, outer)), ast.ClassDef):
                    return self._named(name, scope, line)
            case ast.Call(function, [argument], keywords) if _name_of(function) in SAME_ORDER | SAME_NUMBER:
                if _name_of(function) in ("list", "tuple"):
                    return Written(self._items(argument), line)
                if all(keyword.arg == "dtype" for keyword in keywords):
                    return self._worked_out(argument)
            case ast.Call(ast.Name("dict" | "OrderedDict"), [], keywords):
                pairs = [(ast.Constant(k.arg, lineno=k.lineno) if k.arg else None, k.value) for k in keywords]
                return self._mapping(list(pairs), line)
            case ast.Call(ast.Attribute(whole, "keys"), [], []):
                return Written(self._items(whole), line)
            case ast.Call(ast.Attribute(whole, "copy"), [], []):
                return self._worked_out(whole)
            case ast.Set():
                raise UnreadableError(line, "a set has no order", "Make it a list or a tuple.")
        raise UnreadableError(line, f"{quoted(ast.unparse(node))} is known only when the code runs", ONCE)

    def _named(self, name: str, scope: ast.AST, line: int) -> Written:
        """A name or a number is out of place where it is used, and not where it is defined."""
        value = self._assigned(name, self._definition(name, scope))
        return value if isinstance(value.content, tuple | dict) else replace(value.known(), line=line)

    def _items(self, node: ast.expr) -> tuple[Written, ...]:
        match self._worked_out(node).content:
            case tuple(items) if len(items) > MAX_FEATURES:  # a few lines that each double a list would fill the memory
                raise UnreadableError(node.lineno, f"this list has over {MAX_FEATURES:,} entries", ONCE)
            case tuple(items):
                return items
            case dict(entries):
                return tuple(Written(key, value.line) for key, value in entries.items())
        raise UnreadableError(node.lineno, f"{quoted(ast.unparse(node))} is no list", ONCE)

    def _mapping(self, pairs: list[tuple[ast.expr | None, ast.expr]], line: int) -> Written:
        """A pair with no key is another mapping, spread into this one."""
        entries: dict[str, Written] = {}
        for key, value in pairs:
            if key is not None and isinstance(name := self._worked_out(key).content, str):
                put(entries, name, replace(self._value(value), line=key.lineno))
            elif key is None and isinstance(other := self._worked_out(value).content, dict):
                entries |= other
            else:
                raise UnreadableError(value.lineno, "this key is no name", "Write the names as the keys.")
        return Written(entries, line)

    def _fields_of(self, definition: ast.ClassDef) -> dict[str, Listed]:
        fields: dict[str, Listed] = {}
        for base in reversed(definition.bases):
            if (name := _name_of(base.value if isinstance(base, ast.Subscript) else base)) not in FIELDLESS_BASES:
                if not isinstance(parent := self._definition(name, self._module), ast.ClassDef):
                    raise UnreadableError(base.lineno, f"the fields of {name} are known only when the code runs", ONCE)
                fields |= self._fields(parent)
        if not ENUMS.isdisjoint(map(_name_of, definition.bases)):
            return self._members(definition)
        for node in ast.walk(definition):
            if isinstance(node, ast.AnnAssign) and self._scope(node) is definition:
                name = _name_of(node.target)
                if node not in definition.body:
                    raise UnreadableError(node.lineno, f"whether {name} is a field depends on how the code runs", ONCE)
                if not name.startswith("_") and "ClassVar" not in ast.unparse(node.annotation):
                    fields[name] = Listed(name, node.lineno)
        return fields

    def _members(self, enum: ast.ClassDef) -> dict[str, Listed]:
        """Each is named by its text, if it has one, and placed by its number, if all have one."""
        members = [(_name_of(x.targets[0]), self._value(x.value)) for x in enum.body if isinstance(x, ast.Assign)]
        numbers = {name: value.content for name, value in members if isinstance(value.content, Decimal)}
        if len(numbers) == len(members):
            members.sort(key=lambda member: numbers[member[0]])
        return {name: Listed(x.content if isinstance(x.content, str) else name, x.line) for name, x in members}


def _name_of(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.arg(name) | ast.alias(_, str(name)):
            return name
    return (getattr(node, "name", None) or "").partition(".")[0] if not isinstance(node, ast.expr) else ""


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)


def _binds(node: ast.AST) -> bool:
    """For a node that has a name."""
    return _is_stored(node) if isinstance(node, ast.Name) else not isinstance(node, ast.Attribute)


def _only_declares(node: ast.AST) -> bool:
    return isinstance(node, ast.AnnAssign) and node.value is None


def _is_frozen(node: ast.expr) -> bool:
    return isinstance(node, ast.Tuple) and all(isinstance(item, ast.Constant) for item in node.elts)


def _changes_its_argument(function: ast.expr) -> bool:
    if isinstance(function, ast.Attribute) and _name_of(function.value) in ("list", "dict"):
        return function.attr in CHANGING_METHODS
    return _name_of(function) in CHANGING_FUNCTIONS


def _line(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _first(lines: Iterable[int | None]) -> int | None:
    return next(filter(None, lines), None)

"""Writes the types of the API's keywords from the commands' options. Run it to refresh them."""

from typing import Literal, get_args, get_origin

from driver import ROOT

from dotscore_cli.api.calls import CALLS, options_of
from dotscore_cli.schema import options as kinds

PATH = ROOT / "dotscore_cli/api/keywords.py"
OPENING = '''"""Each call's keywords, for type checkers. `python tests/typed_keywords.py` writes this file."""

from typing import Any, Literal, TypedDict
'''


def annotation(kind):
    """Only where a Python caller's value has the type that the command line's has."""
    if kind is kinds.PERCENT or kind.typed is float:
        return "float | None"
    if kind.typed in (bool, int):
        return f"{kind.typed.__name__} | None"
    if get_origin(kind.typed) is Literal:
        return f"Literal{list(get_args(kind.typed))} | None".replace("'", '"')
    return "Any"


def source():
    """A call takes on the keywords of the longest earlier one that it has all of."""
    classes, done = [OPENING], {"TypedDict": {}}
    for call in sorted(CALLS, key=lambda call: len(options_of(call))):
        own = {name: annotation(option.kind) for name, (_, option) in options_of(call).items()}
        base = max((name for name, its in done.items() if its.items() <= own.items()), key=lambda name: len(done[name]))
        name = call.title().replace("_", "").replace(".", "") + "Keywords"
        lines = [f"    {key}: {kind}\n" for key, kind in own.items() if key not in done[base]]
        classes.append(f"class {name}({base}, total=False):\n" + ("".join(lines) or "    pass\n"))
        done[name] = own
    return "\n\n".join(classes)


if __name__ == "__main__":
    PATH.write_text(source(), encoding="utf-8")

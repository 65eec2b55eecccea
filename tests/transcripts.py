"""Runs the docs' `console` blocks. As a script, it writes what they print back into the docs."""

import re
import shlex
import shutil
import tempfile
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

import command_page
from driver import ROOT, Shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
COMMAND = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)")
CUT = "...\n"


def replay(block, folder):
    for name in ("schemas", "examples"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    return "".join(
        f"$ {command}\n{shortened(run(command, folder), shown)}" for command, shown in COMMAND.findall(block)
    )


def run(command, folder):
    match shlex.split(command.removeprefix("uv run --no-dev ")):
        case ["cat", name]:
            return (folder / name).read_text(encoding="utf-8")
        case ["echo", line, ">>", name]:
            with (folder / name).open("a", encoding="utf-8") as file:
                print(line, file=file)
            return ""
        case ["dotscore", *arguments]:
            result = Shell(folder).run(*arguments, env={"COLUMNS": "100"})
            assert result.code != 2, result.err
            return result.out + result.err
    raise AssertionError(f"cannot run {command}")


def shortened(printed, shown):
    """Leaves out of `printed` the lines that a `...` stands for in `shown`."""
    old, new, lines = shown.splitlines(keepends=True), printed.splitlines(keepends=True), []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        was, now = old[start:end], new[new_start:new_end]
        if was.count(CUT) == 1:
            cut = was.index(CUT)
            first, last = lines_for(was[:cut], now), len(now) - lines_for(was[cut + 1 :], now[::-1])
            if first < last:
                now[first:last] = [CUT]
        lines += now
    return "".join(lines)


def lines_for(shown, printed):
    """How many `printed` lines hold as many words as those `shown`, which may have been wrapped otherwise."""
    counts = accumulate((len(line.split()) for line in printed), initial=0)
    return sum(count < len("".join(shown).split()) for count in counts)


if __name__ == "__main__":
    command_page.PAGE.write_text(command_page.page(command_page.helps()), encoding="utf-8", newline="\n")
    for page in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            text = CONSOLE.sub(lambda block: replay(block[0], Path(scratch)), page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8", newline="\n")

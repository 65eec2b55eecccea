"""Runs the docs' `console` blocks. As a script, it writes what they print back into the docs."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from driver import ROOT, Shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)


def replay(block, folder):
    for name in ("schemas", "examples"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    transcript = ""
    for command in re.findall(r"(?m)^\$ (.*)", block):
        program, *arguments = shlex.split(command.removeprefix("uv run --no-dev "))
        if program == "cat":
            printed = (folder / arguments[0]).read_text(encoding="utf-8")
        else:
            result = Shell(folder).run(*arguments, env={"COLUMNS": "100"})
            assert result.code != 2, result.err
            printed = result.out + result.err
        transcript += f"$ {command}\n{printed}"
    return transcript


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            text = CONSOLE.sub(lambda block: replay(block[0], Path(scratch)), page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8", newline="\n")

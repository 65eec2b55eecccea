"""Runs a page's `pycon` and `python` blocks in order, as one program."""

import contextlib
import doctest
import re
import shutil

from driver import ROOT

BLOCK = re.compile(r"```(pycon|python)\n(.*?)```", re.DOTALL)


def run_page(page, folder):
    """A `pycon` block must print what it shows. The tests that a `python` block defines must pass."""
    for name in ("schemas", "examples"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    blocks, names, report = BLOCK.findall(page.read_text(encoding="utf-8")), {}, []
    assert blocks
    with contextlib.chdir(folder):
        for kind, text in blocks:
            if kind == "python":
                exec(text, names)
                for test in re.findall(r"(?m)^def (test_\w+)", text):
                    names[test]()
                continue
            examples = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
            assert not runner.run(examples, out=report.append, clear_globs=False).failed, "".join(report)
            names = examples.globs

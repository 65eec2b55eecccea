"""`--help`, and the page that is made from it."""

import re

import command_page


def test_help_is_grouped_and_whole_within_80_columns_and_the_page_has_all_of_it():
    helps, page = command_page.helps(), command_page.PAGE.read_text(encoding="utf-8")
    assert page == command_page.page(helps)
    program = helps.pop("")
    assert "Other commands" not in program
    for text in helps.values():
        assert " ".join(text.split("\n\n")[1].split()) in " ".join(program.split())
        assert re.search(r"\nOptions:\n  -h, --help .*\n$", text), "a flag has no heading in cli/help.py"
        assert [line for line in text.splitlines() if len(line) > 80 or line.endswith("\\")] == []
        assert [flag for flag in re.findall(r"(?m)^  ((?:-o, )?--\S+)", text) if f"\n  {flag} " not in page] == []

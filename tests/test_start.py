"""What happens before a command runs: help, the version and mistakes in the arguments."""

import os
import subprocess
import sys

import pytest
from driver import ANSWERS, DOTSCORE, ENVIRONMENT, posix_only


def test_the_version_loads_no_schema_library(shell):
    imported = shell.run("--version", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert ("typer" in imported, "msgspec" in imported) == (True, False)


def test_a_schema_with_no_terms_loads_nothing_for_expressions(shell):
    imported = shell.run("score", *ANSWERS, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert ("core.model" in imported, "schema.expression" in imported) == (True, False)


def test_a_check_of_headers_loads_nothing_for_sources_or_tables(shell):
    imported = shell.run("check", *ANSWERS, "--header-only", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert [name in imported for name in ("schema.header", "sources.listing", "render.sheet")] == [True, False, False]


def test_only_help_loads_its_layout(shell):
    runs = (shell.run("score", *flags, env={"PYTHONPROFILEIMPORTTIME": "1"}) for flags in (["-h"], ANSWERS))
    assert ["cli.help" in run.err for run in runs] == [True, False]


def test_help_is_utf_8_in_any_locale(shell):
    assert "√d" in shell.run("similar", "--help", env={"PYTHONIOENCODING": "latin-1"}).out


@posix_only
@pytest.mark.parametrize(("flag", "code"), [("--help", 0), ("--unknown", 2)])
def test_a_closed_pipe_changes_no_exit_code(shell, flag, code):
    reader, writer = os.pipe()
    os.close(reader)
    assert shell.start(flag, stdout=writer, stderr=subprocess.STDOUT).wait() == code
    os.close(writer)


def test_an_argument_in_a_message_stays_text(shell):
    result = shell.run("score", *ANSWERS, "x\u202e\u200f##[error]")
    assert (result.code, r"x\u202e\u200f##\x5berror]" in result.err) == (2, True)


@posix_only
@pytest.mark.parametrize("flags", [("--where", "label=\udcff"), ("--encoding", "undefined")])
def test_arguments_that_are_not_text(shell, flags):
    result = shell.run("score", *ANSWERS, *flags)
    assert (result.code, flags[0] in result.err) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on addresses that is enforced")
def test_a_wide_file_of_text_is_read_under_a_limit_on_addresses(shell):
    names = ",".join(f"x{index}" for index in range(3000))
    shell.write("wide.csv", f"{names}\n" + f"{','.join(['0.123456'] * 3000)}\n" * 120)
    command = ["sh", "-c", 'ulimit -v 6000000; exec "$0" init wide.csv', DOTSCORE]
    done = subprocess.run(command, capture_output=True, cwd=shell.folder, env=ENVIRONMENT, check=False)
    assert (done.returncode, done.stdout.count(b"weight: null")) == (0, 3000)

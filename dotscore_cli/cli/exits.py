"""The one place where errors become messages and exit codes."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import typer

from dotscore_cli.cli.process import end_process
from dotscore_cli.render.escape import inert, printable
from dotscore_cli.render.screen import Screen
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError

DONE, FINDING, COULD_NOT_RUN, INTERRUPTED = 0, 1, 2, 130


def exiting(command: Callable[..., int]) -> Callable[..., None]:
    @wraps(command)
    def run(**values: Any) -> None:
        end_process(_exit_code(lambda: command(**values)))

    return run


def tell(message: str) -> None:
    """A line on standard error."""
    _tell_lines(Screen.plain(sys.stderr).wrapped(printable(message)))


def tell_command(lead: str, *words: str) -> None:
    """What to run, after the program's name."""
    _tell_lines(Screen.plain(sys.stderr).command(f"{lead}: ", ["dotscore", *map(printable, words)]))


def _tell_lines(lines: list[str]) -> None:
    write_aside(inert("".join(f"{line}\n" for line in lines)))


def _exit_code(command: Callable[[], int]) -> int:
    try:
        return command()
    except DriftError as error:
        from dotscore_cli.render.findings import findings_text

        write_aside(inert(findings_text(error.findings, Screen.of(sys.stderr))))
        return FINDING
    except BrokenPipeError:
        return DONE
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemExit as stop:  # from a signal, or from typer, which answers a closed pipe with a finding's code
        return (
            DONE if stop.code == FINDING and isinstance(stop.__context__, BrokenPipeError) else int(stop.code or DONE)
        )
    except typer.TyperException as error:
        error.show(usage := io.StringIO())  # type: ignore[attr-defined]
        for line in usage.getvalue().splitlines():
            tell(line)
    except DotscoreError as error:
        tell(f"error: {error}")
    except OSError as error:
        tell(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except MemoryError:
        tell("error: out of memory")
    except Exception as error:  # left to Python, this would exit 1, and pass for a finding
        tell(f"error: internal fault, please report it: {type(error).__name__}: {error}")
    return COULD_NOT_RUN


def write_aside(text: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.buffer.write(text.encode())
            sys.stderr.buffer.flush()

"""Runs the command line as `python -m dotscore_cli`."""

from dotscore_cli.cli.app import main

main()

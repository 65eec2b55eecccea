"""The options of `profile`."""

from dataclasses import dataclass

from dotscore_cli.commands.score.request import MaxRejects, RejectsTo, Request, require_rejects


@dataclass(frozen=True)
class Profiling:
    rejects: RejectsTo = None
    max_rejects: MaxRejects = None

    def __post_init__(self) -> None:
        require_rejects(self.rejects, self.max_rejects)

    @property
    def request(self) -> Request:
        """For the run that reads the rows."""
        return Request(self.rejects, self.max_rejects)

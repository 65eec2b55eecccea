"""`dotscore similar`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from dotscore_cli.cli.data_file import DataFile
from dotscore_cli.cli.exits import DONE, tell
from dotscore_cli.cli.progress import progress
from dotscore_cli.cli.writing import Bom, Output, OutputPath, Writing
from dotscore_cli.commands.score.request import USUAL_LIMIT
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.render.overwriting import RECORD_FORMATS, Destination, refuse_loss
from dotscore_cli.schema.errors import DotscoreError

if TYPE_CHECKING:
    from dotscore_cli.commands.similar.job import Similar

Format = Literal["table", "markdown", "csv", "tsv", "jsonl", "parquet"]


def similar(
    queries: Annotated[
        str,
        typer.Argument(
            metavar="QUERIES", help=".npy or rows, as a file, a folder or a quoted glob; - is standard input."
        ),
    ],
    keys: Annotated[str, typer.Argument(metavar="KEYS", help="The same. They need not fit in memory.")],
    *,
    metric: Annotated[
        Literal["dot", "cosine", "attention"],
        typer.Option("--metric", metavar="METRIC", help="dot, cosine, or attention: the softmax of q·k / √d."),
    ] = "dot",
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many keys to give for each query.")] = 5,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each match's products, both lengths and the angle.")
    ] = False,
    coordinates: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="List the N largest products, and sum the rest; 0 lists all."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N queries; 0 is every query.")] = None,
    format_: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORMAT", help="table (default), markdown, csv, tsv, jsonl or parquet."),
    ] = None,
    output: OutputPath = "-",
    bom: Bom = False,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names a row, in place of its number.")
    ] = None,
    key_id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names a key, if it is not the same.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="This column or glob is no coordinate. Repeatable.")
    ] = None,
    numbers: Annotated[
        list[str] | None,
        typer.Option("--number", metavar="COLUMN", help="This column or glob is a coordinate. Repeatable."),
    ] = None,
    by_name: Annotated[
        bool, typer.Option("--by-name", help="Find the queries' columns by name, in any order, among the keys'.")
    ] = False,
    by_position: Annotated[
        bool, typer.Option("--by-position", help="A file with no names has the other's coordinates, in order.")
    ] = False,
    data_file: DataFile,
) -> int:
    """Find each query's best keys.

    The search is exact, and ties go to the earlier key.

    \b
    Examples:
      dotscore similar examples/tastes.csv examples/teas.csv --id name --top 2
      dotscore similar queries.npy passages.npy --metric cosine -o best.parquet
      dotscore similar queries.parquet passages.parquet --id id --explain
    """
    writing = Writing(output, bom)
    chosen = writing.format(format_, get_args(Format))
    tables = explain and chosen not in RECORD_FORMATS
    if coordinates is not None and not tables:
        raise DotscoreError("--coordinates is for the tables of --explain. Add that, with --format table or markdown.")
    if limit is None and tables:
        limit = USUAL_LIMIT
    sources = [_source(data_file, path, other, by_name) for path, other in ((queries, keys), (keys, queries))]

    from dotscore_cli.commands.similar.files import Naming, open_vector_files
    from dotscore_cli.commands.similar.job import BlockSizes, Question, Similar
    from dotscore_cli.render.files import open_output

    destination = Destination(output, chosen, "rank", keep=("query", "key", "score"))
    refuse_loss([destination], [*sources[0].inputs, *sources[1].inputs], options=sources[0].options)
    naming = Naming(id_column, key_id, tuple(ignore or ()), tuple(numbers or ()), by_position)
    question = Question(metric, top, limit or None, explain)
    with open_output(output) as file, open_vector_files(sources[0], sources[1], naming) as files, progress() as counter:
        for note in files.notes:
            tell(note)
        job = Similar(files.queries, files.keys, question, BlockSizes(), counter.show if counter else None)
        notes = _write(job, coordinates, Output(file, chosen, writing, counter))
    for note in notes:
        tell(note)
    return DONE


def _write(job: "Similar", coordinates: int | None, output: Output) -> list[str]:
    """Returns notes on what the tables leave out."""
    from dotscore_cli.commands.similar.report import match_explanations, match_records, match_sheet, matches_sheet
    from dotscore_cli.render.shown import Shown

    if output.format in RECORD_FORMATS:
        output.records(lambda encode: map(encode, match_records(job)))
        return []
    if not job.question.explain:
        output.sheets(map(matches_sheet, match_records(job)))
        return []
    width, notes = job.keys.width, []
    shown = Shown.asked(coordinates, None, width)
    output.sheets(map(match_sheet, match_explanations(job, shown)))
    if coordinates is None and shown.top:
        notes.append(f"Listed the {shown.top} largest of {width:,} products. --coordinates N lists more, and 0 all.")
    if job.more and job.question.limit:
        first = f"{job.question.limit:,} queries" if job.question.limit > 1 else "query"
        notes.append(f"Showed the first {first}, and there are more: use --limit N (0 for all) or --format csv.")
    return notes


def _source(data_file: DataFile, path: str, other: str, by_name: bool) -> Dataset:
    """--input-format applies to a file whose format cannot be told from its name, or else to both."""

    def is_plain(name: str) -> bool:
        files = replace(data_file, input_format=None).dataset([name]).sources
        return all(file.path.lower().endswith(".npy") or file.has_known_ending for file in files)

    # A .npy file is known by its first bytes.
    if data_file.input_format and (data_file.input_format.lower() == "npy" or (is_plain(path) and not is_plain(other))):
        data_file = replace(data_file, input_format=None)
    return data_file.dataset([path]).with_options(by_name=by_name)

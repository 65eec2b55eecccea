"""Finds, in a zipped workbook's XML, the cells that would pass for empty ones or zeros, and are not.

Those are merged cells, and formulas that no program has worked out. Libraries write such a formula with no value, or
with 0 and a note to work it out.
"""

import re
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple

LAST_ROW = 2**20 - 1
REFERENCE = rb"""=\s*["']([A-Z]{1,3})([0-9]{1,7})(?::([A-Z]{1,3})([0-9]{1,7}))?["']"""
ODF_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
ODF_SIGNS = re.compile(rb"-spanned=|:formula=[^<]*(?:/>|>\s*</)")


class Area(NamedTuple):
    """Rows and columns count from 0, and both ends are included."""

    top: int
    is_merged: bool  # or else uncalculated
    left: int
    bottom: int
    right: int


def areas_in(archive: zipfile.ZipFile) -> dict[str, list[Area]]:
    """By the sheet's name."""
    sheets, stale = _sheet_parts(archive) if "xl/workbook.xml" in archive.namelist() else ({}, False)
    found: dict[str, list[Area]] = {}
    for member in archive.infolist():  # each is read, since zipfile fails on one that is longer than it says
        with archive.open(member) as part:
            if member.filename in sheets:
                found[sheets[member.filename]] = list(_of_xlsx(part, stale))
            elif sum(member.filename == "content.xml" and bool(ODF_SIGNS.search(text)) for text in _pieces(part, b"<")):
                part.seek(0)
                found |= _of_ods(part)
    return found


def _pieces(part: IO[bytes], boundary: bytes) -> Iterator[bytes]:
    rest = b""
    while fresh := part.read(1 << 20):
        text, found, rest = (rest[-1 << 20 :] + fresh).rpartition(boundary)
        yield text + found
    yield rest


def _sheet_parts(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """The name of the sheet in each part of an .xlsx file, and whether its formulas wait to be worked out."""
    from defusedxml.ElementTree import fromstring

    book, links = (fromstring(archive.read(name)) for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    sheets = {
        parts[link]: sheet.get("name", "")
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in parts
    }
    return sheets, any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))


def _of_xlsx(part: IO[bytes], stale: bool) -> Iterator[Area]:
    """By patterns, since a parser would take longer than all the rest of the run."""
    root = re.search(rb"<(\w+:|)worksheet\b", part.read(4096))
    part.seek(0)
    cell, formula, value, merge = ((root[1] if root else b"") + tag for tag in (b"c", b"f", b"v", b"mergeCell"))
    valueless = re.compile(
        rb"<%b(\s[^<>]*+|)>\s*+<%b\b([^<>]*+)(?:(?<=/)>|>[^<]*+</[\w:]+>)" % (cell, formula)
        + rb"\s*+(<%b\b[^<>]*+(?:(?<=/)>|>%b</[\w:]+>)|)\s*+</" % (value, b"0?" * stale)
    )
    for text in _pieces(part, b"row>"):
        for of_cell, of_formula, stored in valueless.findall(text) if b"f" in text and b"<" + formula in text else ():
            if stored and re.search(rb"""\bt\s*=\s*["']str""", of_cell):  # which has given an empty text
                continue
            array = b"array" in of_formula and re.search(rb"\bref\s*" + REFERENCE, of_formula)
            if not (reference := array or re.search(rb"\br\s*" + REFERENCE, of_cell)):
                raise ValueError("a formula has not been worked out")
            yield _area(reference, is_merged=False)
        if b"C" in text:
            yield from (_area(each, is_merged=True) for each in re.finditer(rb"<%b\s+ref\s*" % merge + REFERENCE, text))


def _area(reference: re.Match[bytes], is_merged: bool) -> Area:
    top, bottom = (min(int(digits) - 1, LAST_ROW) for digits in (reference[2], reference[4] or reference[2]))
    left, right = (
        sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters))) - 1
        for letters in (reference[1], reference[3] or reference[1])
    )
    return Area(top, is_merged, left, bottom, right)


def _of_ods(part: IO[bytes]) -> dict[str, list[Area]]:
    from defusedxml.ElementTree import iterparse

    found, areas, top = {}, list[Area](), 0
    for _, element in iterparse(part):
        if element.tag == f"{ODF_TABLE}table":
            found[element.get(f"{ODF_TABLE}name", "")], areas, top = areas, [], 0
        elif element.tag == f"{ODF_TABLE}table-row":
            rows, left = int(element.get(f"{ODF_TABLE}number-rows-repeated", 1)), 0
            for cell in element:
                columns, down, across = (
                    int(cell.get(f"{ODF_TABLE}number-{key}", 1))
                    for key in ("columns-repeated", "rows-spanned", "columns-spanned")
                )
                has_value = len(cell) or any(key.endswith("value") for key in cell.attrib)
                if cell.get(f"{ODF_TABLE}formula") and not has_value:
                    areas.append(Area(top, False, left, min(top + rows - 1, LAST_ROW), left + columns - 1))
                if down * across > 1:
                    areas.append(Area(top, True, left, top + down - 1, left + across - 1))
                left += columns
            top += rows
            element.clear()
    return found

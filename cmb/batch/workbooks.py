"""Reads the sheets of an .xlsx workbook as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from cmb.batch.problems import BadFile

# A sheet is held in memory whole, as a rectangle, however few of its cells are filled.
MOST_MEGABYTES = 200
MOST_CELLS = 10_000_000
TOO_LARGE = f"The workbook has over {MOST_CELLS:,} cells or unpacks to over {MOST_MEGABYTES} MB. Save the sheet as CSV."

_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d{1,10})["'][^<>]*(?<!/)>""")


def sheets(path: Path) -> Iterator[CalamineSheet]:
    """Those that are visible and not empty."""
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for about in workbook.sheets_metadata:
                is_shown = about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
                if is_shown and (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=False)).height:
                    yield sheet
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise BadFile(f"The file is a damaged Excel workbook or zip archive: {error}") from error


def rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """From the sheet's first row on."""
    return (list(map(_text, row)) for row in sheet.iter_rows(preserve_errors=True))


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    # A spreadsheet keeps 15 digits, so a longer number keeps the mark by which a rounded id is known.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell).strip()


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise BadFile("The file is a zip archive, or a workbook other than .xlsx: unpack it, or save it as CSV.")
        if sum(member.file_size for member in archive.infolist()) > MOST_MEGABYTES * 2**20:
            raise BadFile(TOO_LARGE)
        for member in archive.infolist():
            columns, height = {b"A"}, 0
            for place in _PLACE.finditer(archive.read(member)):
                if place[1]:
                    columns.add(place[1].upper())
                    height = max(height, int(place[2]))
            last = max(columns, key=lambda letters: (len(letters), letters))[:4]
            if height * sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last))) > MOST_CELLS:
                raise BadFile(TOO_LARGE)

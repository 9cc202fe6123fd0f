"""What fastexcel does not tell of an xlsx file: its size, its merged cells, and formulas without values."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

from cubemine.sql.errors import LoadError
from cubemine.warehouse.sources import limits

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_NO_VALUE = rb"</f>(?:<v ?/>|<v></v>)?</c>"
# Only a formula that gives text can have an empty result.
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*' + _NO_VALUE)


@dataclass
class FalseBlanks:
    """Cells that read as empty but are not, by column. Rows and columns count from 0."""

    merged: dict[int, list[range]] = field(default_factory=dict)
    uncalculated: dict[int, list[int]] = field(default_factory=dict)


def check_size(archive: zipfile.ZipFile, packed: int, shown: str) -> None:
    """A sheet is read into memory whole, empty cells too."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_unpacked(unpacked, packed, shown)
    if unpacked > limits.WORKBOOK_BYTES:
        raise LoadError(
            f"{shown} unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 30} GB. Use CSV."
        )
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as sheet:
                last = _LAST_CELL.search(sheet.read(4096))
            if last and _column_number(last[1]) * int(last[2]) > limits.SHEET_CELLS:
                raise LoadError(
                    f"A sheet of {shown} reaches to cell {(last[1] + last[2]).decode()}, beyond the limit of "
                    f"{limits.SHEET_CELLS:,} cells. Delete the stray rows and columns, or use CSV."
                )


def false_blanks(content: bytes, sheet: str) -> FalseBlanks:
    """None are found in a workbook of another format."""
    xml, found = _sheet_xml(content, sheet), FalseBlanks()
    for letters, first, last in _MERGED.findall(xml):
        found.merged.setdefault(_column_number(letters) - 1, []).append(range(int(first) - 1, int(last)))
    for letters, row in _UNCALCULATED.findall(xml) if re.search(_NO_VALUE, xml) else ():
        found.uncalculated.setdefault(_column_number(letters) - 1, []).append(int(row) - 1)
    return found


def _sheet_xml(content: bytes, sheet: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            attributes = {each.get("name"): each.attrib for each in sheets}[sheet]
            link = next((value for name, value in attributes.items() if name.endswith("}id")), "")
            target = {each.get("Id"): each.get("Target", "") for each in links}[link]
            return archive.read(PurePosixPath("/xl", target).as_posix().removeprefix("/"))
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return b""


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))

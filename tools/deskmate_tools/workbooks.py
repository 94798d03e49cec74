"""Streams an Excel workbook's filled cells, so that its cost follows what it holds and not where that stands.

openpyxl reads the workbook's parts, styles and dates. The sheets' XML is walked here, because its readers make an
object for every empty place, or else ignore what is merged or hidden."""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from typing import IO, Any, cast

from openpyxl.cell.rich_text import CellRichText
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles import DEFAULT_FONT
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from deskmate_tools.errors import ToolError
from deskmate_tools.office import require_office_file
from deskmate_tools.sheets import Row, Sheet, gaps_in, require_size
from deskmate_tools.text import count

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<digits>[#0?][#0?,.]*|General)|(.)')


def plain_value(value: object, style: str) -> str:
    """With its currency or per cent sign, but not rounded or grouped, so that a program can read it."""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "minutes")
    if isinstance(value, time):
        return value.isoformat("minutes")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if "%" in re.sub(r'"[^"]*"|\\.', "", style):
        return f"{value * 100:.12g}%"
    sign = re.search(r"\[\$([^-\]]+)|(?<!\[)([$£€¥₹])", style)
    return f"{(sign[1] or sign[2]) if sign else ''}{value:.12g}"


def number_as_seen(value: float, style: str) -> str:
    """Rounded, grouped and with its unit, as in "£1,200.50" or "25 days"."""
    tokens = list(_TOKEN.finditer(style.partition(";")[0]))
    patterns = [token["digits"] for token in tokens if token["digits"]]
    # Fractions, exponents, thousands and formats with conditions are rare, and are right when left plain.
    if len(patterns) != 1 or patterns[0].endswith(",") or re.search(r"\[[<>=]", style) or abs(value) >= 1e15:
        return plain_value(value, style)
    number = Decimal(f"{abs(value):.15g}") * (100 if any(token[5] == "%" for token in tokens) else 1)
    if patterns[0] == "General":
        digits = f"{float(number):.12g}"
    else:
        whole, _, decimals = patterns[0].partition(".")
        number = number.quantize(Decimal(10) ** -len(decimals[:10]), ROUND_HALF_UP)
        digits = f"{number:,f}" if "," in whole else f"{number:f}".zfill(whole.count("0"))
        if decimals and "0" not in decimals:
            digits = digits.rstrip("0").rstrip(".")
    text = "".join(digits if token["digits"] else "".join(filter(None, token.groups())) for token in tokens)
    return f"-{text.strip()}" if value < 0 else text


_ROW_END = re.compile(rb"</(?:\w+:)?row>")
_VALUE_END = re.compile(rb"[^>]</(?:\w+:)?[vt]>")
_NONE: frozenset[int] = frozenset()
_ON = ("1", "true")
_ROW, _COLUMNS, _MERGED, _VALUE, _FORMULA, _INLINE = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "col", "mergeCell", "v", "f", "is")
)


@dataclass(frozen=True)
class _Style:
    font: Any
    number_format: str
    is_date: bool = False


@dataclass
class _Cells:
    """One sheet's text by row and column, which count from 1."""

    text: dict[int, dict[int, str]] = field(default_factory=dict)
    bold: dict[int, set[int]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    formulas: dict[tuple[int, int], object] = field(default_factory=dict)
    hidden_spans: list[tuple[int, int]] = field(default_factory=list)
    """Of columns."""
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    """Each area's left, top, right and bottom."""
    size: int = 0


class Workbook:
    def __init__(self, data: bytes, as_seen: bool = False, raised: Callable[[str], str] = " {}".format) -> None:
        """`as_seen` leaves out hidden and struck-out cells, and gives a merged cell's text to every place in it."""
        require_office_file(data)
        self.warnings: list[str] = []
        self._data, self._as_seen, self._raised = data, as_seen, raised

    def sheets(self) -> list[Sheet]:
        try:
            self._file = file = ExcelReader(io.BytesIO(self._data), keep_links=False)
            file.read_manifest()
            file.read_workbook()
            listed = [(sheet, link.target) for sheet, link in file.parser.find_sheets() if "chart" not in link.Type]
            visible = [(sheet.name, path) for sheet, path in listed if sheet.state == "visible"]
            require_size(sum(_filled_rows(file.archive.open(path)) for _, path in visible), 1)
            self._strings, self._styles = _shared_strings(file), _styles(file)
            if hidden := len(listed) - len(visible):
                self.warnings.append(f"I left out {count(hidden, 'hidden sheet')}")
            return [sheet for name, path in visible if (sheet := self._sheet(name, path)).rows]
        except (ToolError, MemoryError):
            raise
        except Exception:  # The library raises whatever its XML parser met.
            raise ToolError("it is corrupt, or not an Excel file") from None

    def _sheet(self, name: str, path: str) -> Sheet:
        cells = self._cells(path)
        used = {column for row in cells.text.values() for column in row}
        spans = cells.hidden_spans
        hidden = {column for column in used if self._as_seen and any(low <= column <= high for low, high in spans)}
        for number, noun in ((len(cells.hidden_rows), "hidden row"), (len(hidden), "hidden column")):
            if number:
                self.warnings.append(f'I left out {count(number, noun)} of the sheet "{name}"')
        self._warn_of_formulas(name, cells, hidden)
        numbers, columns = sorted(cells.text.keys() - cells.hidden_rows), sorted(used - hidden)
        require_size(len(numbers), len(columns))
        merged: dict[int, dict[int, int]] = {}
        for key, (left, top, right, bottom) in enumerate(cells.merged):
            text = cells.text.get(top, {}).get(left, "")
            # A label that is merged down the side belongs to each of its rows.
            last = right if self._as_seen else left
            for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                for position in range(bisect_left(columns, left), bisect_right(columns, last)):
                    if text:
                        cells.text[number][columns[position]] = text
                        merged.setdefault(number, {})[position] = key
        bold = {n: frozenset(p for p, column in enumerate(columns) if column in own) for n, own in cells.bold.items()}
        rows = (
            Row(n, [cells.text[n].get(column, "") for column in columns], bold.get(n, _NONE), merged.get(n, {}))
            for n in numbers
        )
        gaps = frozenset(n for n in gaps_in(columns) if not hidden >= set(range(columns[n - 1] + 1, columns[n])))
        return Sheet(name, [row for row in rows if row.filled], gaps)

    def _cells(self, path: str) -> _Cells:
        cells, number = _Cells(), 0
        for _, element in iterparse(self._file.archive.open(path)):
            if element.tag == _ROW:
                number = int(float(element.get("r", number + 1)))
                self._add_row(cells, number, element)
                element.clear()
            elif element.tag == _COLUMNS and _is_hidden(element.attrib, "width"):
                cells.hidden_spans.append((int(element.get("min")), int(element.get("max"))))
            elif element.tag == _MERGED:
                cells.merged.append(range_boundaries(element.get("ref")))
        return cells

    def _add_row(self, cells: _Cells, number: int, row: Any) -> None:
        texts, column, bold = {}, 0, set()
        for cell in row:
            column = coordinate_to_tuple(place)[1] if (place := cell.get("r")) else column + 1
            value = self._value(cell)
            if cell.find(_FORMULA) is not None and cell.get("t") != "str":
                cells.formulas[number, column] = value
            if value is not None:
                style = self._style(cell)
                if text := self._text(value, style.font, style.number_format):
                    texts[column] = text
                    if style.font.b:
                        bold.add(column)
        if texts:
            cells.text[number] = texts
            cells.size += len(texts)
            require_size(1, cells.size)
            if bold:
                cells.bold[number] = bold
            if self._as_seen and _is_hidden(row.attrib, "ht"):
                cells.hidden_rows.add(number)

    def _value(self, cell: Any) -> object:
        if (inline := cell.find(_INLINE)) is not None:
            return _string(inline)
        if not (text := cell.findtext(_VALUE)):
            return None
        match cell.get("t", "n"):
            case "s":
                return self._strings[int(text)]
            case "b":
                return bool(int(text))
            case "d":
                return from_ISO8601(text)
            case "n":
                return self._number(int(text) if text.isdecimal() else float(text), self._style(cell))
        return text

    def _number(self, number: float, style: _Style) -> object:
        if not style.is_date:
            return number
        try:
            return from_excel(number, self._file.wb.epoch, timedelta=is_timedelta_format(style.number_format))
        except (OverflowError, ValueError):
            return "#VALUE!"

    def _warn_of_formulas(self, name: str, cells: _Cells, hidden_columns: set[int]) -> None:
        """Programs that write workbooks without calculating them save nothing for a formula, or 0 for every one."""
        asks_to_calculate = b'fullCalcOnLoad="1"' in self._file.archive.read(self._file.parser.workbook_part_name)
        uncalculated = self._as_seen and asks_to_calculate and not any(cells.formulas.values())
        missing = []
        for (row, column), value in cells.formulas.items():
            if (value is None or uncalculated) and row not in cells.hidden_rows and column not in hidden_columns:
                cells.text.get(row, {}).pop(column, None)
                missing.append(f"{get_column_letter(column)}{row}")
        if missing:
            places = ", ".join(missing[:5]) + (f" and {len(missing) - 5:,} more" if missing[5:] else "")
            self.warnings.append(
                f'a formula has no saved value in {places} of the sheet "{name}"; open the file in Excel and save it'
            )

    def _style(self, cell: Any) -> _Style:
        return self._styles[int(cell.get("s") or 0)]

    def _text(self, value: object, font: Any, number_format: str) -> str:
        if isinstance(value, CellRichText):
            text = "".join(self._run(str(run), getattr(run, "font", font)) for run in value)
        elif self._as_seen and (font.strike or number_format == ";;;"):
            text = ""
        elif self._as_seen and type(value) in (int, float):
            text = number_as_seen(cast(float, value), number_format)
        else:
            text = plain_value(value, number_format)
        return " ".join(text.split())

    def _run(self, text: str, font: Any) -> str:
        if self._as_seen and font.strike:
            return ""
        return self._raised(text) if font.vertAlign == "superscript" else text


def _styles(file: ExcelReader) -> list[_Style]:
    """By the number that a cell gives."""
    styles = []
    if ARC_STYLE in file.archive.namelist():
        sheet = Stylesheet.from_tree(fromstring(file.archive.read(ARC_STYLE)))
        formats = BUILTIN_FORMATS | sheet.custom_formats
        for style in sheet.cellXfs.xf:
            number_format = formats.get(style.numFmtId, "")
            styles.append(_Style(sheet.fonts[style.fontId], number_format, is_date_format(number_format)))
    return styles or [_Style(DEFAULT_FONT, "General")]


def _shared_strings(file: ExcelReader) -> list[Any]:
    strings = []
    if part := file.package.find(SHARED_STRINGS):
        for _, element in iterparse(file.archive.open(part.PartName[1:])):
            if element.tag.endswith("}si"):
                strings.append(_string(element))
                element.clear()
    return strings


def _string(element: Any) -> Any:
    """Text, or runs of it. openpyxl's reader of runs is slow, so it gets only strings that have some."""
    if len(element) == 1 and element[0].tag.endswith("}t"):
        return unescape(element[0].text or "")
    return CellRichText.from_tree(element)


def _filled_rows(sheet: IO[bytes]) -> int:
    """Counted in the raw XML, which is many times quicker than parsing it."""
    rows, rest = 0, b""
    while chunk := sheet.read(1 << 20):
        *whole, rest = _ROW_END.split(rest[-200:] + chunk)
        rows += sum(bool(_VALUE_END.search(row)) for row in whole)
        require_size(rows, 1)
    return rows


def _is_hidden(dimension: dict[str, str], size: str) -> bool:
    return dimension.get("hidden") in _ON or float(dimension.get(size, 1)) == 0

"""Parse delimited text into tables."""

import codecs
import csv
import re
from collections import Counter
from contextlib import suppress

import polars as pl

from lagscope.errors import InputError
from lagscope.formatting import format_count
from lagscope.limits import require_memory
from lagscope.readers.formats.archives import REDUCE_SIZE_HINT
from lagscope.readers.formats.cells import QUOTED_PATTERN, classify_cell
from lagscope.readers.formats.header import (
    SAMPLE_COLUMN_COUNT,
    SAMPLE_ROW_COUNT,
    TABLE_FORMAT_HINT,
    Header,
    Row,
    find_header,
)
from lagscope.readers.formats.numbers import detect_decimal_mark
from lagscope.readers.formats.sheets import Sheet, extract_sheet_tables, find_section_starts, find_transposed_start
from lagscope.readers.formats.table import Table, build_columns, check_column_count
from lagscope.readers.options import SEPARATORS, ReadContext

SAMPLE_BYTES = 2**19
MIN_SAMPLE_LINE_COUNT = 12
MAX_LINE_BYTES = 2 * 10**6
ROW_BYTES = 100
CELL_BYTES = 24
ENCODINGS = ["utf_16", "cp1252"]
_ENCODING_MESSAGE = "The text is not UTF-8, UTF-16 or Windows-1252. Set encoding, such as to shift_jis or utf-16-le."
_DECIMAL_COMMA_HINT = "If its commas are also decimal marks, export it with semicolons."
_FLOAT_LITERAL = re.compile(r"([-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?|NaN|nan)?")
_QUOTED_LINE = re.compile(r'"(?=.*[,;\t].*[,;\t])([^"]|"")*+"')
_WHITESPACE_SEPARATORS = {" ": rb'("[^"\n]*")|[ \t]+', "  ": rb'("[^"\n]*")|[ \t]{2,}|\t'}


def transcode_to_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """Return `data` as UTF-8 with lines that end in LF or CRLF. `encoding` is detected if it is None."""
    try:
        text = data.decode(encoding, "replace") if encoding else _decode_unknown_encoding(data)
    except LookupError:
        raise InputError(f"encoding={encoding!r} is unknown. Use a name such as shift_jis.", "encoding") from None
    if text is None or b"\0" in (data := text.encode())[:1000]:
        raise InputError(_ENCODING_MESSAGE, "encoding")
    if re.search(rb"\r(?!\n)", data[:SAMPLE_BYTES].rstrip(b"\r")):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data


def _decode_unknown_encoding(data: bytes) -> str | None:
    """Valid UTF-8 is taken as such, because the detector can rank Windows-1252 above it, as with minus signs."""
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=10).best()
    return None if match is None else str(match)


def get_leading_lines(data: bytes) -> list[str]:
    end = 0
    for line_index in range(SAMPLE_ROW_COUNT):
        if end > SAMPLE_BYTES and line_index >= MIN_SAMPLE_LINE_COUNT:
            break
        start = end
        end = data.find(b"\n", end) + 1 or len(data)
        if end - start > MAX_LINE_BYTES:
            raise InputError(f"Line {line_index + 1} is longer than {MAX_LINE_BYTES / 1e6:g} MB. {TABLE_FORMAT_HINT}")
    return [line.rstrip("\r") for line in data[:end].decode("utf-8-sig", "replace").removesuffix("\n").split("\n")]


def split_line(line: str, separator: str) -> list[str]:
    """Split one line into stripped, unquoted cells."""
    if separator.isspace() and separator != "\t":
        line = _convert_whitespace_to_tabs(line.encode(), separator).decode()
        separator = "\t"
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    return [re.sub(QUOTED_PATTERN, r"\1\2", cell) for cell in cells] if "'" in line or '="' in line else cells


def read_text_tables(data: bytes, context: ReadContext) -> list[Table]:
    """Detect the encoding, separator and header of `data`, and return its tables."""
    data = transcode_to_utf8(data, context["encoding"])
    lines = get_leading_lines(data)
    if all(_QUOTED_LINE.fullmatch(line) for line in lines if line):
        # A spreadsheet opened with the wrong separator saves each line as one quoted cell.
        data = re.sub(rb'(?m)^"|"\r?$', b"", data.removeprefix(codecs.BOM_UTF8)).replace(b'""', b'"')
        lines = get_leading_lines(data)
    separator_name = context["separator"] or _detect_separator(lines)
    context.record_guess("separator", separator_name)
    separator = SEPARATORS[separator_name]
    if separator in _WHITESPACE_SEPARATORS:
        data = _convert_whitespace_to_tabs(data, separator)
        separator = "\t"
        lines = get_leading_lines(data)
    rows: list[Row] = [split_line(line, separator) for line in _merge_multiline_headers(lines, separator)]
    check_column_count(column_count := max(map(len, rows)))
    estimated_row_count = len(data) * len(lines) / (sum(map(len, lines)) + len(lines))
    require_memory(
        estimated_row_count * ROW_BYTES + estimated_row_count * sum(map(len, rows)) / len(rows) * CELL_BYTES,
        REDUCE_SIZE_HINT,
    )
    if find_transposed_start(rows, round(estimated_row_count), context) is not None:
        return extract_sheet_tables(Sheet(parse_csv(data, separator, 0, [False] * column_count)), context)
    header = find_header(rows, context)
    if separator == "," and context["header"] is None:
        _check_decimal_commas(rows, header)
    body = parse_csv(
        data, separator, header.first_data_row, _detect_float_columns(rows[header.first_data_row :], header, context)
    )
    if find_section_starts(body, header):
        return extract_sheet_tables(Sheet(parse_csv(data, separator, 0, [False] * body.width)), context)
    body = _mask_overlong_rows(body, header, context)
    last_line = data[data.rfind(b"\n") + 1 :]
    if (
        last_line
        and len(body) > 1
        and len(split_line(last_line.decode(errors="replace"), separator)) < len(rows[header.first_data_row])
    ):
        context.add_note("Left out the last line, which is cut short.")
        body = body.head(-1)
    return [
        Table(build_columns(header.titles, header.units, body), header.first_data_row + 1, interval=header.interval)
    ]


def _detect_separator(lines: list[str]) -> str:
    """Return the name of the separator that gives a constant cell count and the most characters in numbers and
    times.
    """
    sampled_lines = [line[:1000] for line in lines if line.strip()]
    sampled_lines = sampled_lines[len(sampled_lines) // 3 :]
    sampled_lines = sampled_lines[:: len(sampled_lines) // 20 + 1]

    def score_separator(name: str) -> float:
        rows = [split_line(line, SEPARATORS[name])[:SAMPLE_COLUMN_COUNT] for line in sampled_lines]
        modal_width = Counter(map(len, rows)).most_common(1)[0][0]
        cells = [
            cell for row in rows if abs(len(row) - modal_width) <= modal_width // 10 or name == "tab" for cell in row
        ]
        value_text = "".join(cell for cell in cells if classify_cell(cell) != "text")
        # Single spaces also occur inside timestamps and digit groups, so that separator is penalized.
        return (sum(map(str.isalnum, value_text)) + (modal_width > 1) * 0.5) * (0.8 if name == "space" else 1)

    return max(SEPARATORS, key=score_separator) if sampled_lines else "comma"


def _convert_whitespace_to_tabs(data: bytes, separator: str) -> bytes:
    """Replace the whitespace between aligned columns with single tabs."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if b'"' in data or not data.isascii():
        data = re.sub(_WHITESPACE_SEPARATORS[separator], lambda match: match[1] or b"\t", data)
    else:
        text = pl.Series([data]).cast(pl.String).str.replace_all(_WHITESPACE_SEPARATORS[separator].decode(), "\t")
        data = text.cast(pl.Binary).item()
    return data.replace(b"\n\t", b"\n").replace(b"\t\r", b"\r").replace(b"\t\n", b"\n").strip(b"\t")


def _merge_multiline_headers(lines: list[str], separator: str) -> list[str]:
    """Merge header records with quoted line breaks into their last line, which preserves line numbers."""
    lines = list(lines)
    for k in range(min(len(lines) - 1, 100)):
        has_open_quote = lines[k].count('"') % 2 and re.search(rf'(^|{re.escape(separator)})"[^"]*$', lines[k])
        is_header = classify_cell(lines[k].split(separator)[0].strip('"')) not in ("time", "number")
        if has_open_quote and is_header and any(line.count('"') % 2 for line in lines[k + 1 : k + 4]):
            lines[k : k + 2] = "", f"{lines[k]} {lines[k + 1]}"
    return lines


def _check_decimal_commas(rows: list[Row], header: Header) -> None:
    """Raise if commas are both separators and decimal marks, which splits each number into two integers."""
    names = rows[header.first_data_row - 1] if header.first_data_row else []
    nonempty_rows = [row for row in rows[header.first_data_row :] if any(row)]
    middle_row = nonempty_rows[len(nonempty_rows) // 2]
    extra_cells = [cell for cell in middle_row[len(names) + (not header.titles[0]) :] if cell]
    has_text_names = len(names) > 1 and all(classify_cell(name) not in ("number", "time") for name in names)
    are_integers = all(
        cell.lstrip("-").isdigit() for cell in middle_row if classify_cell(cell) == "number" or cell in extra_cells
    )
    if has_text_names and extra_cells and are_integers:
        raise InputError(
            f"Line {header.first_data_row} has {len(names)} names, and rows have {len(middle_row)} cells. "
            f"{_DECIMAL_COMMA_HINT}",
            "header",
        )


def _detect_float_columns(rows: list[Row], header: Header, context: ReadContext) -> list[bool]:
    """Flag the columns whose sampled cells are all float literals. One extra flag is appended for the overflow
    column.
    """
    rows = rows[:: len(rows) // 20 + 1]
    is_float = [
        all(_FLOAT_LITERAL.fullmatch(row[k]) for row in rows if k < len(row)) for k in range(len(header.titles))
    ]
    # If the decimal mark is or may be a comma, 1.234 is not a float literal.
    cells = [cell for row in rows for cell in row[:SAMPLE_COLUMN_COUNT] if "," in cell or "." in cell]
    uses_decimal_point = context["decimal"] != "comma" and (not cells or detect_decimal_mark(cells) == ".")
    return [flag and uses_decimal_point for flag in [*is_float, True]]


def parse_csv(data: bytes, separator: str, skip_count: int, is_float: list[bool]) -> pl.DataFrame:
    """Parse the lines after the first `skip_count` into one column per entry of `is_float`.

    The flagged columns are Float64 if all of their cells are floats. Otherwise every column is text.
    """
    has_valid_quoting = _has_valid_quoting(data, separator, skip_count)

    def read_columns(dtypes: list[type[pl.DataType]]) -> pl.DataFrame:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char='"' if has_valid_quoting else None,
            skip_lines=skip_count,
            schema={f"column_{k}": dtype for k, dtype in enumerate(dtypes)},
            encoding="utf8-lossy",
            missing_columns="insert",
            extra_columns="ignore",
        )

    if has_valid_quoting and any(is_float):
        with suppress(pl.exceptions.PolarsError):  # Parsing floats directly takes half the time of casting text.
            return read_columns([pl.Float64 if flag else pl.String for flag in is_float])
    try:
        return read_columns([pl.String] * len(is_float))
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0][:120]
        raise InputError(
            f"The lines from {skip_count + 1} on cannot be split at separator={separator!r} ({cause}).", "separator"
        ) from None


def _has_valid_quoting(data: bytes, separator: str, skip_count: int) -> bool:
    """Test whether, after `skip_count` lines, quotes are paired and each field that starts with one ends with one."""
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    for _ in range(skip_count):
        start = data.find(b"\n", start) + 1 or len(data)
    if data.find(b'"', start) < 0:
        return True
    delimiters = re.escape(separator) + r"\n"
    text = rf'[^"{delimiters}]'
    quoted_field = rf'"[^"]*+"(?:{text}*+"[^"]*+")*+\r?'
    unquoted_field = rf'{text}++(?:"[^"\n]*+"{text}*+)*+'
    fields = rf"(?:(?:{quoted_field}|{unquoted_field})?+(?:[{delimiters}]|\Z))*+"
    # An unpaired quote inside an unquoted field is harmless if no line break follows it.
    final_fields = rf'(?:{text}++"[^"\n]*+)?'
    return re.compile((fields + final_fields).encode()).fullmatch(data, start) is not None


def _mask_overlong_rows(body: pl.DataFrame, header: Header, context: ReadContext) -> pl.DataFrame:
    """Drop the overflow column, and set rows with too many cells to null: their column assignment is ambiguous."""
    overflow = body.drop_in_place(body.columns[-1])
    if overflow.null_count() == len(overflow):
        return body
    is_overlong = (overflow.cast(pl.String).str.strip_chars() != "").fill_null(False)
    overlong_count = int(is_overlong.sum())
    if not overlong_count:
        return body
    line_number = header.first_data_row + 1 + is_overlong.arg_true()[0]
    if overlong_count > max(3, 0.01 * len(body)):
        raise InputError(
            f"{format_count(overlong_count, 'line')}, from line {line_number} on, "
            f"have more than {format_count(body.width, 'cell')}. {_DECIMAL_COMMA_HINT}",
            "separator",
        )
    context.add_note(
        f"Left out {format_count(overlong_count, 'line')} with too many cells, from line {line_number} on."
    )
    return body.select(pl.when(~is_overlong).then(pl.all()).name.keep())

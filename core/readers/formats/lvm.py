"""Read LabVIEW measurement files (.lvm): a file header, then segments that each have a header and rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from lagscope.arrays import Floats
from lagscope.errors import InputError
from lagscope.readers.formats.archives import LIBRARY_ERRORS, translate_library_errors
from lagscope.readers.formats.delimited import parse_csv, transcode_to_utf8
from lagscope.readers.formats.table import Table, build_columns, check_column_count
from lagscope.readers.options import ReadContext

LVM_SIGNATURE = re.compile(rb"(\xef\xbb\xbf)?LabVIEW Measurement[\s,]+Writer_Version")
TIME_COLUMN = "X_Value"
MAX_START_JITTER = 0.1
"""A segment continues the previous one if it starts within this fraction of that one's duration from its end."""


@dataclass(frozen=True)
class _Segment:
    fields: dict[str, list[str]]
    """The cells of each header line, by its first cell. They are aligned with the columns."""
    lines: list[str]

    def get_number(self, key: str, column: int) -> float:
        cells = [cell for cell in self.fields.get(key, [])[column:] if cell]
        return float(cells[0].replace(",", ".")) if cells else np.nan

    def get_start(self, column: int) -> float:
        """Return the time of the first sample in seconds since the year 1, or NaN."""
        if not {"Date", "Time"} <= self.fields.keys():
            return np.nan
        day = date(*map(int, self.fields["Date"][column].split("/"))).toordinal()
        hour, minute, second = map(float, self.fields["Time"][column].replace(",", ".").split(":"))
        return day * 86_400 + hour * 3_600 + minute * 60 + second


def read_lvm_tables(data: bytes, context: ReadContext) -> list[Table]:
    text = transcode_to_utf8(data, context["encoding"]).decode()
    text = re.sub(r"(?s)\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*", "", text)
    separator = "," if re.search(r"(?m)^Separator,", text[:1000]) else "\t"
    segments = _split_segments(text, separator)
    if not segments or TIME_COLUMN not in segments[0].fields:
        raise InputError(f"The LabVIEW file has no rows below a line that starts with {TIME_COLUMN}. Export it again.")
    if len({tuple(segment.fields[TIME_COLUMN]) for segment in segments}) > 1:
        raise InputError("The segments of the LabVIEW file have different channels. Save each in a file of its own.")
    titles = segments[0].fields[TIME_COLUMN]
    check_column_count(len(titles))
    units = dict(enumerate(segments[0].fields.get("Y_Unit_Label", [])))
    body = "\n".join(line for segment in segments for line in segment.lines).encode()
    frame = parse_csv(body, separator, 0, [False] * len(titles))
    frame = frame.select(pl.all().str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False))
    columns = []
    previous_times: Floats = np.empty(0)
    stored_times = frame.to_series(0)
    for k, (title, values) in enumerate(zip(titles, frame, strict=True)):
        if title == TIME_COLUMN:
            stored_times = values
        elif title != "Comment" and values.count():
            with translate_library_errors("LabVIEW header", *LIBRARY_ERRORS):
                times = _compute_times(segments, k, stored_times.to_numpy())
            if not np.isnan(times).all() and not np.array_equal(times, previous_times, equal_nan=True):
                columns.append(("Time", "s", pl.Series(times, nan_to_null=True)))
            previous_times = times
            columns.append((title, units.get(k, ""), values))
    column_titles, column_units, series = zip(*columns, strict=True) if columns else ((), (), ())
    return [Table(build_columns(column_titles, column_units, series), has_typed_numbers=True)]


def _split_segments(text: str, separator: str) -> list[_Segment]:
    """Split at header lines, which start with a word. A segment inherits the fields that it does not restate."""
    segments = [_Segment({}, [])]
    for line in text.splitlines():
        if line[:1].isalpha() or line.startswith("*"):
            if segments[-1].lines:
                segments.append(_Segment(dict(segments[-1].fields), []))
            cells = [cell.strip() for cell in line.split(separator)]
            if cells[0] == "Channels":
                # The date and time of the file header are not aligned with the columns.
                segments[-1].fields.pop("Date", None)
            segments[-1].fields[cells[0]] = cells
        elif line.strip(f"{separator} ") and TIME_COLUMN in segments[-1].fields:
            segments[-1].lines.append(line)
    return [segment for segment in segments if segment.lines]


def _compute_times(segments: Sequence[_Segment], column: int, stored_times: Floats) -> Floats:
    """Return the elapsed seconds of each row of `column`: the stored ones if they rise, else from the headers."""
    has_stored_times = not np.isnan(stored_times).all()
    if has_stored_times and (len(segments) == 1 or (np.diff(stored_times[~np.isnan(stored_times)]) > 0).all()):
        return stored_times
    lengths = np.array([len(segment.lines) for segment in segments])
    intervals = np.array([segment.get_number("Delta_X", column) for segment in segments])
    if np.isnan(intervals).any():
        return stored_times
    starts = np.zeros(len(segments))
    if len(segments) > 1:
        stated_steps = np.diff([segment.get_start(column) for segment in segments])
        if not (stated_steps > 0).all():
            stated_steps = np.diff([segment.get_number("X0", column) for segment in segments])
        durations = (lengths * intervals)[:-1]
        is_gap = (stated_steps > (1 + MAX_START_JITTER) * durations) | ((lengths[:-1] == 1) & (stated_steps > 0))
        starts[1:] = np.where(is_gap, stated_steps, durations).cumsum()
    parts = zip(starts, intervals, lengths, strict=True)
    return np.concatenate([start + interval * np.arange(length) for start, interval, length in parts])

"""Text files whose header, time, units or missing values are easy to misread."""

import numpy as np
import pandas as pd
import pytest

from lagscope import InputError
from tests.support.exports import (
    assert_recording_equals,
    build_zip,
    format_csv_body,
    read_contents,
    replace_times,
    simulate_plant,
)

TABLE = simulate_plant()
HOURLY = simulate_plant("2024-05-09 07:00", interval="1h")
SECONDS = np.arange(len(TABLE)) * 0.025
GENERATED_NAMES = ["x1", "x2", "x3"]


@pytest.mark.parametrize(("table", "interval"), [(TABLE, 10), (replace_times(TABLE, SECONDS), 0.025)])
def test_header_without_a_cell_for_row_names(tmp_path, table, interval):
    assert_recording_equals(read_contents(tmp_path, table.reset_index().to_csv(index_label=False)), TABLE, interval)


def test_unordered_row_names_are_not_a_channel(tmp_path):
    content = TABLE.reset_index().sample(frac=1, random_state=0).to_csv(index_label=False)
    assert_recording_equals(read_contents(tmp_path, content), TABLE)


def test_quarters(tmp_path):
    periods = pd.period_range("1980-04", periods=240, freq="Q", name="Time")
    assert read_contents(tmp_path, TABLE.set_axis(periods)).starts[0] == periods[0].start_time


def test_sentinel_applies_to_every_channel(tmp_path):
    table = TABLE.assign(Ratio=TABLE.Fuel / 100, Balance=(TABLE.Speed - 3000) * 9.01)
    is_missing = np.random.default_rng(1).random(table.shape) < 0.1
    assert_recording_equals(read_contents(tmp_path, table.mask(is_missing, -200)), table.mask(is_missing))


def test_header_block_with_numbers_gives_the_interval(tmp_path):
    block = "Sample rate,2 kHz,,\n" + "".join(f"Setting {letter},1,2,3\n" for letter in "abcdefghijkl")
    assert_recording_equals(read_contents(tmp_path, block + TABLE.to_csv(index=False)), TABLE, 0.0005)


@pytest.mark.parametrize(("has_x_column", "line_end"), [(False, "\n"), (True, "\n"), (False, "\r"), (False, " \r\n")])
def test_labview_segments(tmp_path, has_x_column, line_end):
    text = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\n***End_of_Header***\t\n"
    for start in range(0, 240, 40):
        fields = {"Channels": 3, "Date": "2024/05/13", "Time": f"10:00:{start // 40:02}", "Delta_X": "0,025"}
        text += "\t\n" + "".join(key + f"\t{value}" * 3 + "\n" for key, value in fields.items())
        text += "Y_Unit_Label\tg\trpm\tK\n***End_of_Header***\nX_Value\tFuel\tSpeed\tExhaust\tComment\n"
        rows = TABLE.set_axis(SECONDS if has_x_column else [""] * 240).iloc[start : start + 40]
        text += format_csv_body(rows, sep="\t", decimal=",")
    recording = read_contents(tmp_path, text.replace("\n", line_end))
    assert_recording_equals(recording, TABLE, 0.025)
    assert recording.units == ("g", "rpm", "K")


def test_utf8_with_minus_signs_is_not_read_as_windows_1252(tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 3)).round(2)
    lines = [
        f"{np.datetime64('2024-03-11T20:00:00') + np.timedelta64(30 * row, 'm')},{tag},{str(value).replace('-', '−')}\n"
        for row in range(120)
        for tag, value in zip(("TI-101", "Öl P", "FIC 3"), values[row], strict=True)
    ]
    recording = read_contents(tmp_path, "Timestamp,Tag,Value\n" + "".join(lines))
    assert recording.names == ("TI-101", "Öl P", "FIC 3")
    np.testing.assert_array_equal(recording.runs[0], values)


def test_large_utf8_file(tmp_path):
    table = TABLE.rename(columns={"Fuel": "Débit"})
    assert_recording_equals(read_contents(tmp_path, table.assign(État="é" * 22_000)), table)


@pytest.mark.parametrize("has_names", [False, True])
def test_matrix_with_a_row_for_each_channel(tmp_path, has_names):
    recording = read_contents(tmp_path, format_csv_body(TABLE.T, index=has_names))
    assert_recording_equals(recording, TABLE, None, None if has_names else GENERATED_NAMES)


@pytest.mark.parametrize("event_count", [10, 150])
def test_solver_events_keep_the_interval(tmp_path, event_count):
    times = np.random.default_rng(0).uniform(0, SECONDS[-1], event_count).repeat(2)
    events = pd.DataFrame(np.arange(len(times) * 3).reshape(-1, 3), pd.Index(times, name="Time"), TABLE.columns)
    content = pd.concat([replace_times(TABLE, SECONDS), events]).sort_index(kind="stable")
    assert_recording_equals(read_contents(tmp_path, content), TABLE, 0.025)


@pytest.mark.parametrize("header", ["Year,DOY,MST,Fuel,Speed,Exhaust\n", ""])
def test_year_day_of_year_and_hhmm(tmp_path, header):
    body = format_csv_body(replace_times(HOURLY, "%Y,%j,%H%M")).replace('"', "")
    recording = read_contents(tmp_path, header + body)
    assert_recording_equals(recording, HOURLY, 3_600, None if header else ["x4", "x5", "x6"])
    assert recording.starts[0] == HOURLY.index[0]


@pytest.mark.parametrize(("step", "interval"), [(0.025, 0.025), (10, 10), (1, None)])
def test_elapsed_time_without_a_header(tmp_path, step, interval):
    recording = read_contents(tmp_path, format_csv_body(replace_times(TABLE, np.arange(240) * step)))
    assert_recording_equals(recording, TABLE, interval, ["x2", "x3", "x4"])


@pytest.mark.parametrize(
    "time_format",
    ["%d/%m/%y %H", "%m/%d/%Y %I %p", "%Y%m%dT%H", "%Y%m%d%H", "%y%m%d%H%M%S", "%d%m%Y%H%M", "%d%m%y %H%M%S"],
)
def test_timestamps_without_minutes_or_separators(tmp_path, time_format):
    recording = read_contents(tmp_path, replace_times(HOURLY, time_format))
    assert_recording_equals(recording, HOURLY, 3_600)
    assert recording.starts[0] == HOURLY.index[0]


def test_spelled_out_units(tmp_path):
    units = ("Litres/Second", "revolutions per minute", "Degrees Celsius")
    content = f"Time,Fuel,Speed,Exhaust\nTS,{','.join(units)}\n" + format_csv_body(TABLE)
    assert read_contents(tmp_path, content).units == units


def test_units_inside_names(tmp_path):
    recording = read_contents(tmp_path, TABLE.set_axis(["Fuel (kg/s) mean", "Speed_rpm_1", "Pump A/B"], axis=1))
    assert recording.names == ("Fuel mean", "Speed_rpm_1", "Pump A/B")
    assert recording.units == ("kg/s", "rpm", "")


def test_negatives_in_brackets(tmp_path):
    table = TABLE * [-1, -1, 1]
    content = table.map(lambda value: f"({-value:,.2f})" if value < 0 else value)
    assert_recording_equals(read_contents(tmp_path, content), table)


@pytest.mark.parametrize("description", ["Name,Meaning\nFuel,gas flow\n", "Name;Low;High\nFuel;0;90\nSpeed;5;3600\n"])
def test_zip_with_a_description(tmp_path, description):
    recording = read_contents(tmp_path, build_zip({"sensors.csv": description, "trend.csv": TABLE.to_csv()}))
    assert_recording_equals(recording, TABLE)
    assert recording.guesses["separator"] == "comma"
    assert "Left out sensors.csv" in " ".join(recording.notes)


@pytest.mark.parametrize("name", ["PAR1", "MATLAB run", "TDSm", "BZh1"])
def test_first_name_may_equal_a_signature(tmp_path, name):
    table = TABLE.rename(columns={"Fuel": name})
    assert_recording_equals(read_contents(tmp_path, table.to_csv(index=False)), table, None)


def test_unknown_binary_format_is_not_an_encoding_error(tmp_path):
    with pytest.raises(InputError, match=r"unknown binary format.*CSV") as error_info:
        read_contents(tmp_path, b"\x03\x00" + TABLE.to_numpy().tobytes())
    assert error_info.value.option is None

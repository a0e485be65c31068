"""Checks that memoized intermediate results neither change a result nor are computed twice."""

from collections import Counter
from dataclasses import fields, is_dataclass

import numpy as np

from lagscope import parallel
from lagscope.memoization import clear_memos


def count_tasks(function, *arguments, **settings):
    """Return the number of tasks that the call runs in each stage."""
    counts = Counter()
    with parallel.progress_callback.set(lambda stage, completed_count, _: completed_count and counts.update([stage])):
        function(*arguments, **settings)
    return counts


def convert_to_plain_data(value):
    """Replace dataclasses by dictionaries, without copying their arrays."""
    if is_dataclass(value):
        return {field.name: convert_to_plain_data(getattr(value, field.name)) for field in fields(value)}
    return value


def overwrite_arrays(value):
    if isinstance(value, dict):
        for item in value.values():
            overwrite_arrays(item)
    elif isinstance(value, np.ndarray):
        value[...] = 1


def assert_reused_results_equal_fresh_ones(function, values, settings_sequence):
    """Compare every field exactly. Each input and result is overwritten after its call, as a caller might do."""
    expected_results = []
    for settings in settings_sequence:
        clear_memos()
        expected_results.append(convert_to_plain_data(function(values, **settings)))
    clear_memos()
    for settings, expected in zip(settings_sequence, expected_results, strict=True):
        values_copy = values.copy()
        actual = convert_to_plain_data(function(values_copy, **settings))
        np.testing.assert_equal(actual, expected, err_msg=str(settings))
        overwrite_arrays({"values": values_copy, "result": actual})

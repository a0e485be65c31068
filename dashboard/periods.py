"""A selection of rows stored as time ranges, so that it applies to the same data at any sampling interval."""

from collections.abc import Sequence

import numpy as np

from lagscope.arrays import Bools, Floats, Ints
from lagscope.recording import Recording

type Period = Sequence[float]
"""(run index, start, exclusive end). With dates, the run is `ANY_RUN` and the bounds are microseconds since the epoch.
Otherwise they are seconds or undecimated rows from the start of the run."""
ANY_RUN = -1
BOUND_TOLERANCE = 1e-6
"""The fraction of a step by which bounds are lowered, so that rounding moves no row across one."""


def convert_mask_to_periods(recording: Recording, row_mask: Bools, stride: int) -> list[Period]:
    """Return the periods of `row_mask`, which covers the concatenated runs. `stride` is the decimation factor."""
    positions, step = _compute_positions(recording, stride)
    tolerance = BOUND_TOLERANCE * step
    return [
        [
            ANY_RUN if recording.starts else run_index,
            float(positions[run_index][start] - tolerance),
            float(positions[run_index][stop - 1] + step - tolerance),
        ]
        for run_index, start, stop in convert_mask_to_spans(recording, row_mask).tolist()
    ]


def convert_periods_to_mask(recording: Recording, periods: Sequence[Period], stride: int) -> Bools:
    """Invert `convert_mask_to_periods`."""
    masks = []
    for run_index, positions in enumerate(_compute_positions(recording, stride)[0]):
        masks.append(mask := np.zeros(len(positions), bool))
        for period_run, *bounds in periods:
            if period_run == (ANY_RUN if recording.starts else run_index):
                mask[slice(*np.searchsorted(positions, bounds))] = True
    return np.concatenate(masks)


def convert_mask_to_spans(recording: Recording, row_mask: Bools) -> Ints:
    """Return (run index, start row, exclusive end row) for each contiguous range of `row_mask` within a run."""
    run_masks = np.split(row_mask, _compute_run_offsets(recording)[1:])
    spans = [
        (run_index, start, stop)
        for run_index, mask in enumerate(run_masks)
        for start, stop in np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    ]
    return np.array(spans, int).reshape(-1, 3)


def convert_spans_to_mask(recording: Recording, spans: Sequence[Sequence[int]]) -> Bools:
    """Invert `convert_mask_to_spans`."""
    offsets = _compute_run_offsets(recording)
    row_mask = np.zeros(recording.sample_count, bool)
    for run_index, start, stop in spans:
        row_mask[offsets[run_index] + start : offsets[run_index] + stop] = True
    return row_mask


def _compute_run_offsets(recording: Recording) -> Ints:
    return np.cumsum([0, *map(len, recording.runs[:-1])])


def _compute_positions(recording: Recording, stride: int) -> tuple[list[Floats], float]:
    """Return the position of each row of each run, and the step between rows, in the unit of `Period`."""
    axes = [recording.get_time_axis(run_index) for run_index in range(len(recording.runs))]
    if not recording.interval:
        return [axis * float(stride) for axis in axes], stride
    if recording.starts:
        return [axis.astype("M8[us]").astype(float) for axis in axes], recording.interval * 1e6
    return axes, recording.interval

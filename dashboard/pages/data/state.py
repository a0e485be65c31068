"""Shared state of the Data page: the displayed source, its overview, and updates to its options."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from dash import Input, set_props

from lagscope.dashboard.components.controls import ControlGroup
from lagscope.dashboard.jobs.job import Job
from lagscope.dashboard.query_fields import Field, IndexList, declare_text
from lagscope.dashboard.sources import Source, record_rejection
from lagscope.dashboard.storage import cache
from lagscope.dashboard.view_state import ViewState
from lagscope.preprocessing.options import SELECTION_PARAMETERS

if TYPE_CHECKING:
    from lagscope.preprocessing.overview import Overview
    from lagscope.recording import Recording

DISPLAYED_SOURCE_INPUT = Input("data-shown", "data")
"""The name of the displayed source, or None if reading it failed."""
OPTION_CONTROLS = ControlGroup("data")
SUBSET_PARAMETERS = tuple(parameter for parameter in SELECTION_PARAMETERS if parameter.name not in ("channels", "drop"))
"""Excludes the channel options, which the channel table sets."""
MAX_INDEX = 10**9


class DataState(ViewState):
    """The options of the data are part of `source`. The fields do not load it, since reading it can fail."""

    def declare_fields(self) -> Iterable[Field]:
        return declare_text("tab", "trends", ("trends", "read")), IndexList("trends", MAX_INDEX)


def get_overview(source: Source) -> Overview:
    full_recording = source.load_full_recording()
    return cache.get_or_compute(
        cache.compute_key("overview", asdict(source)), lambda: _build_source_overview(source, full_recording)
    )


def _build_source_overview(source: Source, full_recording: Recording) -> Overview:
    """Summarize `source`. If it has a `part`, the counts describe that, and the masks still cover all rows."""
    from lagscope.preprocessing.overview import build_overview
    from lagscope.preprocessing.selection import evaluate_exclusion_rule

    if not source.part_label:
        return build_overview(full_recording, source.selection_options)
    row_options = {name: value for name, value in source.options.items() if name != "drop"}
    part = replace(source, options=row_options).load_recording()
    overview = build_overview(part, {"drop": source.options.get("drop")})
    is_in_part = source.compute_row_mask()
    is_rule_match = np.concatenate(evaluate_exclusion_rule(full_recording, source.options.get("exclude", "")))
    is_shutdown = np.zeros_like(is_in_part)
    is_shutdown[is_in_part] = np.any(list(overview.exclusion_masks.values()), axis=0)
    masks = ~is_in_part, is_rule_match & is_in_part, is_shutdown & ~is_rule_match
    return replace(overview, exclusion_masks=dict(zip(overview.exclusion_masks, masks, strict=True)))


def _compute_overview(source_name: str) -> None:
    with record_rejection(source_name):
        get_overview(Source.from_name(source_name))


OVERVIEW_JOB = Job("overview", _compute_overview)


def update_options(source_name: str, **changes: Any) -> None:
    """Submit the overview job with `changes` applied; call inside a callback. A blank value removes its option."""
    source = Source.from_name(source_name)
    options = {
        key: value
        for key, value in (source.options | changes).items()
        if value not in (None, "") and value is not False
    }
    OVERVIEW_JOB.submit(replace(source, options=options).name)


def set_option_controls(**values: Any) -> None:
    """Set the values of option controls, which triggers their callbacks; call inside a callback."""
    for name, value in values.items():
        set_props({"group": OPTION_CONTROLS.group, "setting": name}, {"value": value})

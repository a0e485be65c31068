"""Data sources: a simulation, uploaded files or a saved analysis, and the name that identifies one in a URL."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self
from urllib.parse import parse_qsl, urlencode

import numpy as np

from lagscope.arrays import Bools, Ints
from lagscope.dashboard import periods
from lagscope.dashboard.storage import cache, saved_analyses
from lagscope.dashboard.storage.uploads import get_upload_path
from lagscope.dashboard.storage.workspace import get_current_workspace
from lagscope.errors import InputError
from lagscope.parameters import Settings, validate_settings
from lagscope.preprocessing.selection import build_time_axes, compute_period_mask, select_subset
from lagscope.readers import read
from lagscope.readers.annotations import attach_labels, read_truth
from lagscope.recording import Recording
from lagscope.similarity.windows import as_runs
from lagscope.simulators.registry import SIMULATORS, simulate
from lagscope.study import Origin, Result, Study
from lagscope.writers.api import write_atomically

DEFAULT_SOURCE = "steam-turbine"
SAVED_PREFIX = "saved-"
SELECTION_OPTION_NAMES = ("start", "end", "exclude", "drop", "keep_shutdowns", "keep_channels")
SOURCE_TOKEN_LENGTH = 16
REJECTION_MARKER = ".rejected"
PART_KEYS = {"label", "periods"}


@dataclass(frozen=True)
class Source:
    """A simulated `system`, uploaded `files` or a `saved` analysis, with the `options` of `simulate` or `read`.

    The field names are the keys of the `source.json` files in users' workspaces.
    """

    system: str = ""
    files: list[str] = field(default_factory=list)
    """Upload tokens, as are `truth` and `labels`."""
    options: Settings = field(default_factory=dict)
    truth: str = ""
    labels: str = ""
    part: Settings = field(default_factory=dict)
    """The selection of `select_spans`: {"label": text, "periods": a list of `periods.Period`}."""
    saved: str = ""
    """The key of a saved analysis."""

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Invert the `name` property. Raises InputError for an unknown token or key, or an invalid option."""
        if name.startswith(SAVED_PREFIX):
            return cls(saved=name.removeprefix(SAVED_PREFIX))
        system, _, query = name.partition("?")
        if system not in SIMULATORS:
            if (path := get_upload_path(name)).name != "source.json" or len(name) != SOURCE_TOKEN_LENGTH:
                raise InputError("The address names a file instead of its data. Choose the data above.")
            return cls.from_json(path.read_text())
        raw_options = dict(parse_qsl(query))
        validated_options = validate_settings(SIMULATORS[system].parameters, raw_options, system)
        return cls(system, options={option: validated_options[option] for option in raw_options})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Parse a `source.json` file. An unknown key raises InputError, since ignoring it would select other data."""
        values = json.loads(text)
        unknown_keys = values.keys() - {item.name for item in fields(cls)}
        unknown_keys |= values.get("part", {}).keys() - PART_KEYS
        if unknown_keys:
            raise InputError(
                "This link selects its data in a way that this version of lagscope does not understand "
                f"(unknown keys: {', '.join(sorted(unknown_keys))}). Choose the data above. "
                "If the link was to a mode, open that mode again from the Similarity page."
            )
        return cls(**values)

    @property
    def name(self) -> str:
        """The identifier in URLs. An unmodified simulation's is self-contained; any other is workspace-specific."""
        if self.is_unmodified_saved:
            return SAVED_PREFIX + self.saved
        if self._is_unmodified_simulation:
            return f"{self.system}?{urlencode(sorted(self.options.items()))}".rstrip("?")
        token = cache.compute_key(asdict(self))[:SOURCE_TOKEN_LENGTH]
        directory = get_current_workspace().get_directory("uploads") / token
        if not (directory / "source.json").exists():
            directory.mkdir(exist_ok=True)
            write_atomically(directory / "source.json", json.dumps(asdict(self)).encode())
        return token

    @property
    def is_unmodified_saved(self) -> bool:
        """Whether `saved` is the only field that is set."""
        return bool(self.saved) and self == Source(saved=self.saved)

    @property
    def _is_unmodified_simulation(self) -> bool:
        if not self.system or self != Source(self.system, options=self.options):
            return False
        return self.options.keys() <= {parameter.name for parameter in SIMULATORS[self.system].parameters}

    def select_spans(self, spans: list[list[int]], label: str) -> Self:
        """Return a source restricted to `spans` of `load_recording`, each (run index, start row, exclusive end row)."""
        row_mask = self.compute_row_mask()
        row_mask[row_mask.copy()] = periods.convert_spans_to_mask(self.load_recording(), spans)
        selected_periods = periods.convert_mask_to_periods(self.load_full_recording(), row_mask, self._stride)
        return replace(self, part={"label": f"{self.part_label}, {label}".lstrip(", "), "periods": selected_periods})

    @property
    def part_label(self) -> str:
        """The name of the periods in `part`, or "" if all periods are used."""
        return str(self.part.get("label", ""))

    def compute_row_mask(self) -> Bools:
        """Return which rows of `load_full_recording`, with its runs concatenated, `load_recording` contains."""
        recording = self.load_full_recording()
        row_mask = self._compute_range_mask(recording)
        if self.part_label:
            row_mask &= periods.convert_periods_to_mask(recording, self.part["periods"], self._stride)
        return row_mask

    def _compute_range_mask(self, recording: Recording) -> Bools:
        axis = np.concatenate(build_time_axes(recording))
        return compute_period_mask(recording, axis, self.options.get("start"), self.options.get("end"))

    def _compute_part_spans(self, subset: Recording) -> Ints:
        """Return the spans of `part` in `subset`, the recording with `selection_options` applied."""
        row_mask = self.compute_row_mask()[self._compute_range_mask(self.load_full_recording())]
        if not row_mask.any():
            raise InputError(f"These settings leave no sample of {self.part_label}. Undo the change, or use all times.")
        return periods.convert_mask_to_spans(subset, row_mask)

    @property
    def _stride(self) -> int:
        """The decimation factor of a recording without a time column."""
        interval = str(self.options.get("interval", "")).strip()
        return int(interval) if interval.isdecimal() else 1

    @property
    def title(self) -> str:
        if self.part_label:
            return f"{replace(self, part={}).title}, {self.part_label}"
        if self.system:
            return f"{SIMULATORS[self.system].title} (simulated)"
        if self.saved:
            return saved_analyses.load_metadata(self.saved).name
        first_name = get_upload_path(self.files[0]).name
        return first_name if len(self.files) == 1 else f"{first_name} and {len(self.files) - 1} more"

    @property
    def selection_options(self) -> Settings:
        """The options applied after `load_full_recording`, so that changing them does not parse the files again."""
        return {name: value for name, value in self.options.items() if name in SELECTION_OPTION_NAMES}

    def load_full_recording(self) -> Recording:
        """Return the recording before `selection_options` and `part` are applied."""
        paths = [get_upload_path(token) for token in self.files]
        options = {name: value for name, value in self.options.items() if name not in self.selection_options}
        if self.saved:  # Not cached, so that deleting the analysis leaves no copy of its data.
            recording = saved_analyses.load_study(self.saved).require_data("This view")
            return self._apply_annotations(select_subset(recording, options) if options else recording)
        recording = cache.get_or_compute(
            cache.compute_key("recording", self.system, self.files, options),
            lambda: read(*paths, **options) if paths else simulate(self.system, **options),
        )
        if not (self.labels or self.truth):
            return recording
        key = cache.compute_key("annotated", self.system, self.files, options, self.labels, self.truth)
        return cache.get_or_compute(key, lambda: self._apply_annotations(recording))

    def _apply_annotations(self, recording: Recording) -> Recording:
        if self.labels:
            recording = attach_labels(recording, get_upload_path(self.labels))
        if self.truth:
            recording = replace(recording, truth=read_truth(get_upload_path(self.truth), recording.names))
        return recording

    def load_recording(self) -> Recording:
        """Return the recording with all options applied, and with one run for each period of `part`."""
        subset = self._load_subset()
        if not self.part_label:
            return subset
        return cache.get_or_compute(cache.compute_key("part", asdict(self)), lambda: self._select_part(subset))

    def _select_part(self, subset: Recording) -> Recording:
        part = as_runs(subset, self._compute_part_spans(subset))
        note = f"Used only {self.part_label}: {part.sample_count:,} of these {subset.sample_count:,} samples."
        return replace(part, title=self.title, notes=(*part.notes, note))

    def _load_subset(self) -> Recording:
        full_recording = self.load_full_recording()
        if not self.selection_options:
            return full_recording
        key = cache.compute_key("selected", asdict(replace(self, part={})))
        return cache.get_or_compute(key, lambda: select_subset(full_recording, self.selection_options))

    @property
    def origin(self) -> Origin:
        """The provenance that exports record."""
        spans = self._compute_part_spans(self._load_subset()).tolist() if self.part_label else []
        selections = (tuple(map(tuple, spans)),) if spans else ()
        if self.saved:
            saved_origin = saved_analyses.load_study(self.saved).origin or Origin()
            if self.is_unmodified_saved:
                return saved_origin
            origin = saved_origin.merge_options(self.options)
            return replace(origin, periods=selections) if origin.parent else origin
        file_names = tuple(get_upload_path(token).name for token in self.files)
        return Origin(self.system, file_names, self.options, selections)

    def build_study(self, result: Result, target: str = "", **view: Any) -> Study:
        """Combine `result` with this source's recording, provenance and title."""
        return Study(result, self.load_recording(), self.origin, self.title, target, view)


def is_source_available(name: str) -> bool:
    """Return whether `name` resolves to a source in the current workspace."""
    try:
        return bool(Source.from_name(name).title)
    except InputError:
        return False


def load_recording(name: str) -> Recording:
    """Return the recording of the source called `name`."""
    with record_rejection(name):
        return Source.from_name(name).load_recording()


@contextmanager
def record_rejection(name: str) -> Iterator[None]:
    """If the block raises InputError, omit the source called `name` from `list_uploaded_sources`."""
    try:
        yield
    except InputError:
        unlist_source(name)
        raise


def unlist_source(name: str) -> None:
    """Omit the source called `name` from `list_uploaded_sources`."""
    if is_source_available(name) and Source.from_name(name).files:
        get_upload_path(name).with_name(REJECTION_MARKER).touch()


def delete_uploaded_files(source: Source) -> None:
    """Delete the files of `source` from the current workspace."""
    for token in filter(None, [*source.files, source.truth, source.labels]):
        shutil.rmtree(get_upload_path(token).parent)


def list_uploaded_sources() -> dict[str, str]:
    """Return {source name: title} for the current workspace, newest first, with one source for each set of files.

    Uploads with equal file names are numbered in the order of their upload.
    """
    latest_by_files: dict[tuple[str, ...], tuple[str, str]] = {}
    directory = get_current_workspace().get_directory("uploads")
    for path in sorted(
        directory.glob("?" * SOURCE_TOKEN_LENGTH + "/source.json"), key=lambda path: -path.parent.stat().st_mtime
    ):
        try:
            source = Source.from_json(path.read_text())
        except InputError:
            continue
        if path.with_name(REJECTION_MARKER).exists():
            continue
        if source.files and not source.part and all((directory / token).exists() for token in source.files):
            title = next((directory / source.files[0]).iterdir()).name
            latest_by_files.setdefault(tuple(source.files), (path.parent.name, title))
    titles = dict(latest_by_files.values())
    total_counts = Counter(titles.values())
    counts = Counter[str]()
    for files in sorted(latest_by_files, key=lambda files: next((directory / files[0]).iterdir()).stat().st_mtime_ns):
        name, title = latest_by_files[files]
        counts[title] += 1
        if total_counts[title] > 1:
            titles[name] = f"{title} (upload {counts[title]})"
    return titles

"""Flatten the nested structures of NumPy, MATLAB, HDF5 and TDMS files to a list of arrays."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lagscope.readers.formats.metadata import parse_interval
from lagscope.readers.formats.table import normalize_name

RUN_KEY = re.compile(r"(run|trial|batch|lot|exp|experiment|test|subject|session|episode|replicate|rep) ?\d+")
VALUE_KEY = re.compile(r"values?|data")
LABEL_KEYS = ("label", "name", "block name")


@dataclass(frozen=True, eq=False)
class Signal:
    """An array with the metadata that its file gives. Sample k is `offset + k * interval` seconds after `start`."""

    values: np.ndarray
    unit: str = ""
    interval: float | None = None
    start: np.datetime64 | None = None
    offset: float = 0.0
    column_names: tuple[str, ...] = ()


class UnsupportedValue:
    """Stands for a value that holds data but cannot be decoded, such as a MATLAB object."""


@dataclass(frozen=True, eq=False)
class Variable:
    path: tuple[str, ...]
    """The keys that lead to the array, without those that number a run."""
    run: tuple[str, ...] = ()
    """The keys that number a run."""
    signal: Signal | None = None
    """A vector or a matrix of floats, times or strings. None if the value cannot be read."""

    @property
    def full_name(self) -> str:
        return ".".join(dict.fromkeys(self.run + self.path)) or "the array"

    def create_child(self, key: str) -> Variable:
        return replace(self, path=self.path + (key,) * bool(key))


def decode_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def find_unit(fields: Mapping[str, Any]) -> str:
    units = (value for key, value in fields.items() if re.fullmatch("units?( string)?", normalize_name(key)))
    return next((unit.strip() for unit in units if isinstance(unit, str)), "")


def find_interval(fields: Mapping[str, Any]) -> float | None:
    """Return the sampling interval in seconds that a scalar field such as `fs` or `dt` states."""
    scalars = {key: value for key, value in fields.items() if isinstance(value, int | float | np.number)}
    return next(filter(None, (parse_interval(key, str(value)) for key, value in scalars.items())), None)


def flatten_value(value: Any, parent: Variable, interval: float | None = None) -> Iterator[Variable]:
    """Yield a Variable for each array in `value`. `interval` is the one that an enclosing structure states."""
    if isinstance(value, UnsupportedValue) or type(value).__name__ in ("MatlabOpaque", "MatlabFunction"):
        yield parent
    elif isinstance(value, Signal):
        yield from _flatten_signal(replace(value, interval=value.interval or interval), parent)
    elif isinstance(value, Mapping):
        yield from _flatten_structure({key: _unwrap_scalar(item) for key, item in value.items()}, parent, interval)
    elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        yield from _flatten_signal(Signal(np.array(value)), parent)
    elif isinstance(value, list):
        yield from _flatten_list(value, parent, interval)
    elif isinstance(value, np.ndarray):
        yield from _flatten_signal(Signal(value, interval=interval), parent)


def _unwrap_scalar(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.size == 1 and value.dtype.kind in "biufSUO":
        value = value.item()
    return decode_text(value) if isinstance(value, bytes) else value


def _flatten_signal(signal: Signal, parent: Variable) -> Iterator[Variable]:
    values = signal.values.squeeze()
    if values.dtype.names and values.dtype.names != ("real", "imag"):
        yield from flatten_value({name: values[name] for name in values.dtype.names}, parent, signal.interval)
    elif values.size < 2:
        return
    elif values.dtype.kind in "SUO" and values.ndim == 1 and all(isinstance(item, str | bytes) for item in values):
        yield replace(parent, signal=Signal(np.array([decode_text(item).strip() for item in values])))
    elif values.dtype == object:
        yield from _flatten_list(list(values.ravel()), parent, signal.interval)
    elif values.ndim == 3:
        yield from _flatten_list([replace(signal, values=matrix) for matrix in values], parent, signal.interval)
    elif values.dtype.kind in "biufMm" and values.ndim <= 2:
        dtype = {"M": "datetime64[us]", "m": "timedelta64[ns]"}.get(values.dtype.kind, "float")
        yield replace(parent, signal=replace(signal, values=values.astype(dtype, copy=False)))
    else:
        yield parent


def _flatten_list(items: list[Any], parent: Variable, interval: float | None) -> Iterator[Variable]:
    """Vectors and signal structures in a list are channels. Matrices and other structures are runs."""
    *ancestors, name = parent.path or ("",)
    for k, item in enumerate(items):
        key = f"{name}[{k}]"
        is_channel = _find_value_key(item) if isinstance(item, Mapping) else getattr(item, "ndim", 0) == 1
        child = replace(parent, path=(*ancestors, key)) if is_channel else replace(parent, run=(*parent.run, key))
        yield from flatten_value(item, child, interval)


def _flatten_structure(fields: Mapping[str, Any], parent: Variable, interval: float | None) -> Iterator[Variable]:
    interval = find_interval(fields) or interval
    if parent.path and (value_key := _find_value_key(fields)):
        yield from _flatten_signal_structure(fields, fields[value_key], parent, interval)
        return
    for key, item in fields.items():
        is_run = RUN_KEY.fullmatch(normalize_name(key)) and (isinstance(item, Mapping) or _is_matrix(item))
        child = replace(parent, run=(*parent.run, key)) if is_run else parent.create_child(key)
        yield from flatten_value(item, child, interval)


def _is_matrix(value: Any) -> bool:
    values = value.values if isinstance(value, Signal) else value
    return isinstance(values, np.ndarray) and values.squeeze().ndim == 2


def _find_value_key(fields: Mapping[str, Any]) -> str | None:
    """Return the key of the samples, if `fields` is one signal: an array such as `values`, and only metadata."""
    keys = [
        key
        for key, item in fields.items()
        if (isinstance(item, Mapping | Signal | list) or np.size(item) > 1) and key != "dimensions"
    ]
    is_signal = len(keys) == 1 and isinstance(fields[keys[0]], np.ndarray)
    return keys[0] if is_signal and VALUE_KEY.fullmatch(keys[0].lower()) else None


def _flatten_signal_structure(
    fields: Mapping[str, Any], values: np.ndarray, parent: Variable, interval: float | None
) -> Iterator[Variable]:
    """Name the samples after their label, or else after their structure."""
    texts = {normalize_name(key): item.strip() for key, item in fields.items() if isinstance(item, str)}
    label = next(filter(None, map(texts.get, LABEL_KEYS)), "")
    *ancestors, name = parent.path
    if ancestors and name == "signals" and not label:
        label = ancestors[-1]
    if values.ndim == 3 and "dimensions" in fields:
        # Simulink puts time on the last axis of a matrix signal.
        values = values.reshape(-1, values.shape[-1]).T
    path = (*ancestors, name, label) if label else (*ancestors, name)
    yield from _flatten_signal(Signal(values, find_unit(fields), interval), replace(parent, path=path))

"""Transfer of a page's query, which holds its settings and selection, to another preparation of the same data."""

from collections.abc import Sequence

from lagscope.dashboard.sources import Source
from lagscope.errors import InputError
from lagscope.influence.api import ANY_CHANNEL

CHANNEL_LIST_KEYS = ("targets", "exogenous", "uncaused", "channels", "forbid")
"""Query keys that list channel indices, or pairs of them joined by "-". Each item is valid without the others."""
CHANNEL_TUPLE_KEYS = ("pair", "around", "driver", "channel")
"""Query keys whose channel indices are valid only together."""
RESULT_KEYS = ("run", "series", "event", "oscillation", "unit")
"""Query keys that refer to one result or one recording."""


def has_same_data(*source_names: str) -> bool:
    """Return whether all `source_names` exist and are preparations of the same files, simulator or saved analysis."""
    try:
        return (
            len({(source.system, *source.files, source.saved) for source in map(Source.from_name, source_names)}) == 1
        )
    except InputError:
        return False


def transfer_query(query: dict[str, str], previous_name: str, source_name: str) -> dict[str, str]:
    """Return `query`, written for the source `previous_name`, as it applies to the source `source_name`.

    Channel indices are mapped by channel name. The result is empty if the sources have different underlying data.
    """
    if not has_same_data(previous_name, source_name):
        return {}
    previous = Source.from_name(previous_name)
    source = Source.from_name(source_name)
    try:
        indices = _map_channel_indices(previous.load_recording().names, source.load_recording().names)
    except InputError:
        return {}
    simulator_keys = previous.options.keys() | source.options.keys() if source.system else set()
    transferred = {key: value for key, value in query.items() if key not in {"data", *RESULT_KEYS, *simulator_keys}}
    for key in transferred.keys() & {*CHANNEL_LIST_KEYS, *CHANNEL_TUPLE_KEYS}:
        items = [item.split("-") for item in transferred.pop(key).split(",")]
        mapped = ["-".join(indices[index] for index in item) for item in items if set(item) <= indices.keys()]
        if mapped and (key in CHANNEL_LIST_KEYS or len(mapped) == len(items)):
            transferred[key] = ",".join(mapped)
    return transferred


def _map_channel_indices(previous_names: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    indices = {name: str(index) for index, name in enumerate(names)}
    mapping = {str(index): indices[name] for index, name in enumerate(previous_names) if name in indices}
    return mapping | {ANY_CHANNEL: ANY_CHANNEL}

"""The `targets`, `exogenous` and `forbid` arguments of `infer`, as channel indices in the URL and the controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from lagscope.influence.api import ANY_CHANNEL
from lagscope.parameters import Settings
from lagscope.recording import Recording

type ChannelPair = Sequence[int | str]
"""(source, target), each a channel index or `ANY_CHANNEL`."""


@dataclass(frozen=True)
class PairList:
    """A query field of distinct `ChannelPair`s, such as "1-0,2-*". Malformed and out-of-range items are ignored."""

    name: str
    size: int

    @property
    def default(self) -> list[ChannelPair]:
        return []

    def validate(self, value: str) -> list[ChannelPair]:
        endpoints: dict[str, int | str] = {str(index): index for index in range(self.size)}
        endpoints[ANY_CHANNEL] = ANY_CHANNEL
        items = [item.split("-") for item in dict.fromkeys(value.split(","))]
        return [[endpoints[end] for end in item] for item in items if len(item) == 2 and set(item) <= endpoints.keys()]


@dataclass(frozen=True)
class Constraints:
    """Each field has the name of its query key."""

    targets: Sequence[int]
    exogenous: Sequence[int]
    uncaused: Sequence[int]
    """Channels for which every source is forbidden."""
    forbid: Sequence[ChannelPair]
    """The other forbidden pairs. The direction A → B is stored as (B, A)."""

    @classmethod
    def from_settings(cls, settings: Settings, recording: Recording) -> Self:
        """Raises InputError for a channel name that `recording` lacks."""
        uncaused: list[int] = []
        forbid: list[ChannelPair] = []
        for source, target in settings["forbid"]:
            if source == ANY_CHANNEL != target:
                uncaused.append(recording.get_channel_index(target))
            else:
                forbid.append(
                    [
                        endpoint if endpoint == ANY_CHANNEL else recording.get_channel_index(endpoint)
                        for endpoint in (source, target)
                    ]
                )
        return cls(
            targets=[recording.get_channel_index(name) for name in settings["targets"] or ()],
            exogenous=[recording.get_channel_index(name) for name in settings.get("exogenous", ())],
            uncaused=uncaused,
            forbid=forbid,
        )

    def to_settings(self, names: Sequence[str]) -> Settings:
        pairs = [*([ANY_CHANNEL, index] for index in self.uncaused), *self.forbid]
        return {
            "targets": [names[index] for index in self.targets] or None,
            "exogenous": [names[index] for index in self.exogenous],
            "forbid": [
                [names[endpoint] if isinstance(endpoint, int) else endpoint for endpoint in pair] for pair in pairs
            ],
        }

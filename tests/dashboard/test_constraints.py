from urllib.parse import parse_qsl, urlsplit

import lagscope
from lagscope.dashboard.constraints import Constraints, PairList
from lagscope.dashboard.query_fields import IndexList, parse_field
from lagscope.dashboard.routing import build_url


def test_settings_round_trip_through_the_url():
    recording = lagscope.simulate("sandbox", links="A>B", channels=4, samples=100)
    settings = {"targets": ["D", "B"], "exogenous": ["C"], "forbid": [["*", "A"], ["D", "B"], ["B", "*"]]}
    query = dict(parse_qsl(urlsplit(build_url("/", **vars(Constraints.from_settings(settings, recording)))).query))
    fields = [*(IndexList(name, 4) for name in ("targets", "exogenous", "uncaused")), PairList("forbid", 4)]
    assert Constraints(*(parse_field(field, query, []) for field in fields)).to_settings(recording.names) == settings


def test_malformed_and_repeated_pairs_in_the_url_are_ignored():
    assert PairList("forbid", 4).validate("1-0,1-0,4-0,-1-2,a-b,2,,0-1-2") == [[1, 0]]

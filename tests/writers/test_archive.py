import json
import os
import random
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import msgspec
import numpy as np
import pytest

import lagscope
from lagscope import InputError, Study
from lagscope.study import Origin
from lagscope.writers.archive import read_metadata, serialize_archive
from lagscope.writers.schema import RECORDS_BY_MODEL, OriginRecord
from tests.support.networks import build_mixed_network

VERSION_1_DIRECTORY = Path(__file__).parent / "version-1"
VERSION_2_DIRECTORY = Path(__file__).parent / "version-2"
"""Files as earlier releases saved them. They are never written again: every later release must open them."""
STORED_PATHS = sorted([*VERSION_1_DIRECTORY.iterdir(), *VERSION_2_DIRECTORY.iterdir()])


def is_deep_equal(first, second):
    if is_dataclass(first):
        names = first.__dataclass_fields__.keys() - RECORDS_BY_MODEL[type(first)].transient_fields
        return all(is_deep_equal(getattr(first, name), getattr(second, name)) for name in names)
    if isinstance(first, tuple):
        return type(second) is tuple and all(map(is_deep_equal, first, second, strict=True))
    if isinstance(first, np.ndarray):
        return (first.dtype, first.shape) == (second.dtype, second.shape) and first.tobytes() == second.tobytes()
    return first == second


def flatten_document(value, key_path=()):
    """Return {path of keys and list indices: leaf value}. An empty list is a leaf."""
    if not isinstance(value, dict | list) or value == []:
        return {key_path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for key, item in items for path, leaf in flatten_document(item, (*key_path, key)).items()}


def get_loaded_value(value, key_path):
    for key in key_path:
        if is_dataclass(value):
            schema_fields = msgspec.structs.fields(RECORDS_BY_MODEL[type(value)])
            value = getattr(value, {field.encode_name: field.name for field in schema_fields}[key])
        else:
            value = value[key]
    return value


def write_modified_archive(tmp_path, modify=lambda document: None, **members):
    path = tmp_path / "edited.lagscope"
    with ZipFile(VERSION_1_DIRECTORY / "auto.lagscope") as old, ZipFile(path, "w") as new:
        document = json.loads(old.read("analysis.json"))
        modify(document)
        content = {name: old.read(name) for name in old.namelist()} | {"analysis.json": json.dumps(document)}
        for name, value in (content | members).items():
            new.writestr(name, value)
    return path


@pytest.mark.parametrize("method", ["auto", "ssstes", "lasso-cgc"])
def test_network_round_trips(data, method, tmp_path):
    origin = Origin(files=("a.csv",), options={"exclude": "x < 1"}, periods=(((0, 1, 9),),))
    study = Study(lagscope.infer(data, method, max_lag=3), data, origin, "Übersicht", data.names[1])
    lagscope.export(study, tmp_path / "a.lagscope")
    assert is_deep_equal(study, lagscope.load(tmp_path / "a.lagscope"))


def test_similarity_round_trips(data, similarity, tmp_path):
    lagscope.export(similarity, tmp_path / "a.lagscope", data=replace(data, labels=(1.0, 2.0, 2.5, 3.0)))
    loaded = lagscope.load(tmp_path / "a.lagscope")
    assert is_deep_equal(similarity, loaded.result)
    assert loaded.data.labels == (1.0, 2.0, 2.5, 3.0)


def test_version_1_files_load_with_known_values():
    study = lagscope.load(VERSION_1_DIRECTORY / "auto.lagscope")
    assert (study.name, study.target, study.origin.options["exclude"]) == ("Unit 1", "GSP", "MSPL > 99")
    assert (study.data.names, study.data.units[0], study.data.interval) == (("MSPL", "GSP", "RSPL"), "MPa", 5)
    assert (study.data.starts, study.data.sample_count) == ((np.datetime64("2026-03-02T06:00"),), 300)
    edge = study.result.edge("GSP", "RSPL")
    assert (edge.lag, edge.delay_seconds, edge.shape) == (3, 15, "raises")
    assert lagscope.load(VERSION_1_DIRECTORY / "ssstes.lagscope").result.spectra.observed[1, 2].argmax() == 2
    assert lagscope.load(VERSION_1_DIRECTORY / "mmd.lagscope").result.windows.spans[1].tolist() == [0, 60, 120]


def test_version_2_files_load_with_known_values():
    study = lagscope.load(VERSION_2_DIRECTORY / "auto.lagscope")
    assert [edge.label for edge in study.result.undirected_edges] == ["G — H"]
    assert sorted(study.result.hidden_driver_targets["Hidden driver 1"]) == list("ABCDEF")
    assert (study.view["dimension"], study.origin.parent.files) == (3, ("unit1.csv",))
    findings = lagscope.load(VERSION_2_DIRECTORY / "diagnosis.lagscope").result
    assert [event.causes[0] for event in findings.diagnosis.events] == ["Water flow", "Oil outlet"]
    assert "Water flow" in repr(findings.oscillations[0])


@pytest.mark.parametrize("path", STORED_PATHS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_stored_arrays_and_values_survive_load_and_save(path, tmp_path):
    study = lagscope.load(path)
    with ZipFile(path) as original, ZipFile(BytesIO(serialize_archive(study))) as rewritten:
        stored = flatten_document(json.loads(original.read("analysis.json")))
        stored_again = flatten_document(json.loads(rewritten.read("analysis.json")))
        unchecked_members = set(original.namelist()) - {"analysis.json"}
        for key_path, stored_value in stored.items():
            if key_path[0] in ("format", "version", "written_by", "kind", "saved", "summary"):
                continue
            assert stored_again[key_path] == stored_value, key_path
            loaded = get_loaded_value(study, key_path)
            if isinstance(loaded, np.ndarray):
                np.testing.assert_array_equal(loaded, np.load(BytesIO(original.read(stored_value))), strict=True)
                assert rewritten.read(stored_value) == original.read(stored_value)
                unchecked_members.remove(stored_value)
            elif isinstance(loaded, np.datetime64):
                assert loaded == np.datetime64(stored_value)
            else:
                assert (list(loaded) if isinstance(loaded, tuple) else loaded) == stored_value, key_path
    assert not unchecked_members
    metadata = read_metadata(path)
    assert (metadata.name, metadata.kind, metadata.saved) == (stored["name",], stored["kind",], stored["saved",])
    lagscope.export(study, tmp_path / "a.xlsx")
    assert "<table>" in study._repr_html_()


def test_unknown_keys_are_ignored_and_missing_settings_get_defaults(tmp_path):
    def modify(document):
        document["result"]["novelty"] = 1
        del document["result"]["settings"]["alpha"]

    assert lagscope.load(write_modified_archive(tmp_path, modify)).result.settings["alpha"] == 0.01


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda document: document.update(version=3, written_by="9.0"), "saved by lagscope 9.0. Upgrade"),
        (lambda document: document["result"].update(method="later"), "method that this release lacks"),
        (lambda document: document["result"]["names"].pop(), "damaged"),
        (lambda document: document["data"]["units"].pop(), "damaged"),
        (lambda document: document["data"].update(interval="often"), "damaged"),
        (lambda document: document.update(data=None), "damaged"),
    ],
)
def test_invalid_document_is_rejected(modify, message, tmp_path):
    with pytest.raises(InputError, match=message):
        lagscope.load(write_modified_archive(tmp_path, modify))


def test_object_array_is_never_unpickled(tmp_path):
    np.save(member := BytesIO(), np.full((3, 3), None), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        lagscope.load(write_modified_archive(tmp_path, **{"result/weights.npy": member.getvalue()}))


def test_corrupt_bytes_are_rejected_or_have_no_effect(tmp_path):
    content = (VERSION_1_DIRECTORY / "auto.lagscope").read_bytes()
    rng = random.Random(0)
    path = tmp_path / "a.lagscope"
    expected = lagscope.load(VERSION_1_DIRECTORY / "auto.lagscope")
    for _ in range(150):
        offset = rng.randrange(len(content))
        path.write_bytes(content[:offset] + rng.choice([b"", rng.randbytes(2) + content[offset + 2 :]]))
        with suppress(InputError):
            assert is_deep_equal(expected, lagscope.load(path))


def test_failed_write_leaves_only_the_old_file(network, data, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    (path := tmp_path / "a.lagscope").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        lagscope.export(network, path, data=data)
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {path: "old"}


def test_version_2_round_trips_undirected_links_and_hidden_drivers(tmp_path):
    network = replace(build_mixed_network(), interpolated=("Hub",))
    values = np.random.default_rng(0).standard_normal((20, 5))
    data = lagscope.Recording(runs=(values,), names=network.names, scan_offsets=(0.0, 0.25, -0.25, 0.0, 0.5))
    lagscope.export(network, path := tmp_path / "a.lagscope", data=data)
    with ZipFile(path) as archive:
        assert json.loads(archive.read("analysis.json"))["version"] == 2
        assert {"result/undirected.npy", "result/hidden_drivers/variance_fractions.npy"} <= set(archive.namelist())
    loaded = lagscope.load(path)
    assert [edge.label for edge in loaded.result.undirected_edges] == ["Power — Rotor"]
    assert loaded.result.hidden_driver_targets == {"Hidden driver 1": {"Hub": 0.7, "Oil": 0.4}}
    assert loaded.result.settings.items() >= network.settings.items()
    assert is_deep_equal(replace(network, settings=loaded.result.settings), loaded.result)
    assert is_deep_equal(data, loaded.data)


@pytest.mark.parametrize("model", RECORDS_BY_MODEL, ids=lambda model: model.__name__)
def test_every_dataclass_field_is_stored_or_declared_transient(model):
    record = RECORDS_BY_MODEL[model]
    assert {field.name for field in fields(model)} == {*record.__struct_fields__, *record.transient_fields}


def test_field_renamed_without_updating_the_schema_fails_to_load(monkeypatch):
    @dataclass
    class RenamedOrigin:
        simulator: str = ""
        files: tuple = ()
        options: dict | None = None
        periods: tuple = ()

    monkeypatch.setattr(OriginRecord, "model", RenamedOrigin)
    with pytest.raises(InputError) as error:
        lagscope.load(VERSION_1_DIRECTORY / "auto.lagscope")
    assert "'system'" in str(error.value.__cause__)

import json
import os
from dataclasses import replace

import numpy as np
import pytest

import vaealign
from tests.conftest import PAIRS, ROOT, pharaoh
from vaealign import VaealignError
from vaealign.decoding.loglinear.decoder import LogLinear
from vaealign.decoding.scorer.network import Network
from vaealign.model import store


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, change):
    manifest = json.loads((folder / store.MANIFEST).read_text())
    change(manifest)
    (folder / store.MANIFEST).write_text(json.dumps(manifest))


def test_round_trip(aligner, tmp_path):
    aligner.save(tmp_path / "new/model")
    loaded = vaealign.load(tmp_path / "new/model")
    assert all(map(np.array_equal, loaded.posteriors(PAIRS), aligner.posteriors(PAIRS)))
    loaded.save(tmp_path / "again")
    assert contents(tmp_path / "again") == contents(tmp_path / "new/model")


@pytest.mark.parametrize(
    "name",
    [
        "format-1",
        "format-4",
        "format-5",
        *(f"format-2/{name}" for name in ("standard", "hmm", "ibm1-nn", "hmm-vae")),
    ],
)
def test_released_formats_still_open_and_save_again(name, tmp_path):
    """The stored folders must never be regenerated: they stand for users' models."""
    folder = ROOT / "tests/models" / name
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    store.save(store.load(folder), tmp_path)
    for model in (folder, tmp_path):
        [found] = vaealign.load(model, encoder=False).posteriors([expected["pair"]])
        np.testing.assert_allclose(found, expected["posteriors"], atol=1e-3)


@pytest.mark.parametrize("name", ["format-3/tuned", "format-3/tuned-on-gold"])
def test_released_decoders_still_give_their_links(name, tmp_path):
    folder = ROOT / "tests/models" / name
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    vaealign.load(folder).save(tmp_path)
    for model in (folder, tmp_path):
        for decoder in ("loglinear", None):
            links = vaealign.load(model).align(expected["pairs"], vaealign.Decoding(decoder))
            assert pharaoh(links).splitlines() == expected[decoder or "default"]


def test_a_released_model_in_one_file_still_opens_and_remembers_its_subwords():
    folder = ROOT / "tests/models/format-3/one-file"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    links = vaealign.load(folder / "params").align(expected["pairs"])
    assert pharaoh(links).splitlines() == expected["default"]


def test_a_released_model_keeps_its_words_with_marks_and_its_training_corpus(tmp_path):
    """Its words were folded with their marks and digits as given, and so was its corpus's fingerprint."""
    folder = ROOT / "tests/models/format-4-marks"
    model = store.load(folder)
    model = replace(model, origin=replace(model.origin, paths=[str(folder / "corpus.txt")]))
    store.save(model, tmp_path)
    aligner = vaealign.load(tmp_path)
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    assert pharaoh(aligner.align(aligner.training_corpus())) == expected["links"]


def test_a_stored_decoder_may_lack_a_later_feature(taught):
    stored, tensors = taught.model.loglinear.manifest(), taught.model.loglinear.tensors()
    del stored["weights"]["distance"]
    assert LogLinear.from_stored(stored, tensors).manifest()["weights"] == stored["weights"] | {"distance": 0}
    stored["weights"]["unheard_of"] = 1
    with pytest.raises(ValueError, match="do not fit the features"):
        LogLinear.from_stored(stored, tensors)


@pytest.mark.parametrize("field", Network._fields)
def test_a_link_scorer_is_checked_even_under_a_good_checksum(taught, tmp_path, field):
    decoder = taught.model.loglinear
    last = decoder.scorer.rounds[-1]
    networks = [each._replace(**{field: getattr(each, field)[1:]}) for each in last.networks]
    decoder = replace(decoder, scorer=replace(decoder.scorer, rounds=[last._replace(networks=networks)]))
    store.save(replace(taught.model, loglinear=decoder), tmp_path)
    with pytest.raises(VaealignError, match="is damaged"):
        vaealign.load(tmp_path)


def test_saving_replaces_the_model_and_nothing_else(fast, standard, tmp_path):
    others = {"notes.txt": b"mine", "model.safetensors": b"mine too"}
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    for aligner in (standard, fast, fast):
        aligner.save(tmp_path)
    assert len(contents(tmp_path)) == 4 and contents(tmp_path).items() >= others.items()
    assert vaealign.load(tmp_path).model.preset == "fast"


def test_a_manifest_cannot_aim_the_clean_up_at_another_file(fast, tmp_path):
    fast.save(tmp_path)
    (tmp_path / "thesis").touch()
    edit_manifest(tmp_path, lambda manifest: manifest.update(weights="thesis"))
    fast.save(tmp_path)
    assert (tmp_path / "thesis").exists()


@pytest.mark.parametrize("successes", [0, 1])
def test_a_failed_save_leaves_the_old_model(fast, standard, tmp_path, monkeypatch, successes):
    fast.save(tmp_path)
    before, calls = contents(tmp_path), iter(range(2))

    def fsync(_):
        if next(calls) == successes:
            raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(VaealignError, match=r"cannot write .*vaealign.*: disk full"):
        standard.save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"[]", lambda data: data[:-20] + b"\x01" + data[-19:]],
)
def test_damaged_files(fast, tmp_path, pattern, damage):
    fast.save(tmp_path)
    [path] = tmp_path.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(VaealignError, match="is damaged"):
        vaealign.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=6, stages=None), "format 6, newer .* upgrade"),
        (lambda manifest: manifest.update(format_version=0), "damaged"),
        (lambda manifest: manifest["stages"]["counts"].update(backoff=1), "damaged.*checksum"),
        (lambda manifest: manifest["corpus"].update(paths=7), "damaged"),
        (lambda manifest: manifest.pop("corpus"), "damaged"),
        (lambda manifest: manifest.update(decoder="loglinear"), "damaged.*checksum"),
        (lambda manifest: manifest.update(preset="best"), "damaged.*checksum"),
        (lambda manifest: manifest.update(format_version=4), "damaged.*checksum"),
        (lambda manifest: manifest["corpus"].update(subwords="words"), "damaged.*checksum"),
        (lambda manifest: manifest.update(weights="vaealign-0000000000000000.safetensors"), "damaged"),
    ],
)
def test_changed_manifests(fast, tmp_path, change, message):
    fast.save(tmp_path)
    edit_manifest(tmp_path, change)
    with pytest.raises(VaealignError, match=message):
        vaealign.load(tmp_path)


@pytest.mark.parametrize(
    ("field", "value"), [("source", -1), ("target", 10**6), ("value", np.nan), ("value", 0)]
)
@pytest.mark.parametrize("preset", ["fast", "hmm"])
def test_arrays_are_checked_even_under_a_good_checksum(tmp_path, preset, field, value):
    model = vaealign.train(PAIRS[:9], preset).model
    counts = model.stages["counts"]
    entries = counts.counts[-1]._replace(**{field: np.full_like(getattr(counts.counts[-1], field), value)})
    store.save(model.with_stages(counts=replace(counts, counts=(*counts.counts[:-1], entries))), tmp_path)
    with pytest.raises(VaealignError, match="is damaged"):
        vaealign.load(tmp_path)

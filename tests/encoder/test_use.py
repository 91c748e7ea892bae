"""Training and aligning with an encoder."""

import json
import os
import shutil
import sys

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch

import vaealign
from tests.conftest import EXAMPLE_SIDES, PAIRS, ROOT, pharaoh, stored
from vaealign import Decoding, UsageError, VaealignError, metrics
from vaealign.model import store
from vaealign.settings import EncoderSettings
from vaealign.stages.encoder.model import Encoder
from vaealign.stages.encoder.pretrained import Pretrained

SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
UNSEEN = [
    ("yesterday my sister bought three yellow bicycles", "ma sœur a acheté trois vélos jaunes hier"),
    ("the children have eaten the bread", "die Kinder haben das Brot gegessen"),
]
SURE = [
    {(0, 7), (1, 0), (2, 1), (3, 3), (4, 4), (5, 6), (6, 5)},
    {(0, 0), (1, 1), (2, 2), (3, 5), (4, 3), (5, 4)},
]


@pytest.fixture(scope="session")
def small():
    """A real multilingual encoder. Only CI downloads it, as it is 470 MB."""
    if os.environ.get("CI"):
        return Encoder.named(SMALL, "cpu").settings.name
    try:
        Encoder(EncoderSettings(SMALL)).open("cpu")
    except VaealignError:
        pytest.skip(f"needs {SMALL} in the Hugging Face cache; CI=true downloads it")
    return SMALL


@pytest.fixture
def downloads(monkeypatch):
    """The names that would be fetched, from a hub that has nothing."""
    names = []

    def snapshot_download(name, local_files_only=False, **options):
        names.extend([] if local_files_only else [name])
        raise FileNotFoundError(name)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return names


def test_a_real_encoder_aligns_with_no_model(small, cli):
    text = "".join(" ||| ".join(pair) + "\n" for pair in UNSEEN)
    for line, sure in zip(cli("align", "--encoder", small, input=text).splitlines(), SURE, strict=True):
        links = {tuple(map(int, link.split("-"))) for link in line.split()}
        assert len(sure - links) <= 1 and links <= sure | {(3, 2)}
    assert not list(cli.folder.iterdir())


def test_a_real_encoder_teaches_the_counts(small):
    plain, taught = (vaealign.train([*PAIRS[:20], *UNSEEN], "fast", encoder=name) for name in (None, small))
    taught.model = taught.model.with_stages(encoder=None)
    found = [len(set(aligner.align(UNSEEN)[0]) & SURE[0]) for aligner in (plain, taught)]
    assert found[0] < found[1] >= len(SURE[0]) - 1


@pytest.mark.parametrize(("preset", "settings"), [("fast", {}), ("best", {"steps": 5})])
def test_a_model_remembers_its_encoder_and_works_without_it(toy, tmp_path, preset, settings):
    trained, again = (vaealign.train(PAIRS, preset, encoder=toy, threads=n, **settings) for n in (2, 1))
    assert stored(trained, tmp_path / "a") == stored(again, tmp_path / "b")
    expected, loaded, without = (
        list(aligner.posteriors(PAIRS[:5]))
        for aligner in (trained, *(vaealign.load(tmp_path / "a", encoder=use) for use in (True, False)))
    )
    assert all(map(np.array_equal, loaded, expected)) and not any(map(np.allclose, without, expected))
    assert trained.align(PAIRS) == trained.align(PAIRS, Decoding("scorer"))


def test_training_encodes_only_its_sample(toy, monkeypatch):
    encoder, seen, vectors = Encoder(EncoderSettings(str(toy), sample_tokens=600)), [], Pretrained.vectors
    encoder.open("cpu")
    monkeypatch.setattr("vaealign.corpus.batches.BATCH_TOKENS", 200)
    monkeypatch.setattr(
        Pretrained, "vectors", lambda self, *given: seen.extend(map(len, given[0])) or vectors(self, *given)
    )
    vaealign.train(PAIRS, encoder=encoder, steps=5)
    assert 300 < sum(seen) < 2000 < sum(len(side.split()) for pair in PAIRS for side in pair)


def test_swapped_text_and_empty_sides(toy, fast, tmp_path):
    fast.save(tmp_path)
    aligner, pairs = vaealign.load(tmp_path, encoder=toy), [*PAIRS[:9], ("a cat", "")]
    swapped = aligner.align([pair[::-1] for pair in pairs], swap=True)
    assert aligner.align(pairs) == [sorted(link[::-1] for link in links) for links in swapped]
    assert swapped[-1] == [] and all(swapped[:-1])


def test_the_commands(toy, cli):
    links = cli("train", *EXAMPLE_SIDES, "--preset", "fast", "--encoder", toy, "-o", "-")
    model = cli.folder / "vaealign.model"
    assert links == pharaoh(vaealign.load(model).align(PAIRS))
    assert json.loads(cli("info", "--json"))["stages"]["encoder"]["name"] == str(toy)
    assert "gold" not in cli("info")
    done = cli.run("align", "--no-encoder", env=cli.environment | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == pharaoh(vaealign.load(model, encoder=False).align(PAIRS))
    assert " numba\n" in done.stderr and " torch\n" not in done.stderr


def test_wrong_calls(toy, cli):
    assert "not both" in cli.fails("align", "--encoder", toy, "--no-encoder", status=2)
    assert "no model in typo" in cli.fails("align", "--encoder", toy, "-m", "typo", *EXAMPLE_SIDES)
    assert "--links" in cli.fails("show", *EXAMPLE_SIDES, "--links", "x", "--encoder", toy, status=2)
    assert "hmm preset" in cli.fails("train", *EXAMPLE_SIDES, "--preset", "hmm", "--encoder", toy, status=2)
    with pytest.raises(UsageError, match="no training corpus"):
        vaealign.load(None, encoder=toy).training_corpus()
    with pytest.raises(UsageError, match="folder, or an encoder"):
        vaealign.load(None)
    with pytest.raises(UsageError, match="units bpe"):
        vaealign.load(ROOT / "tests/models/format-2/hmm-vae", encoder=toy)


def test_only_an_encoder_that_the_user_names_is_downloaded(fast, tmp_path, downloads):
    store.save(fast.model.with_stages(encoder=Encoder(EncoderSettings("some/model"))), tmp_path)
    with pytest.raises(VaealignError, match=r"some/model, is not on this machine.*--no-encoder"):
        vaealign.load(tmp_path)
    assert vaealign.load(tmp_path, encoder=False).align(PAIRS) == fast.align(PAIRS) and not downloads
    with pytest.raises(VaealignError, match="other/model is no folder, and could not be fetched"):
        vaealign.train(iter(pytest.fail, None), encoder="other/model")
    assert downloads == ["other/model"]


def with_code(folder):
    (folder / "mine.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": classes}))


def pickled(folder):
    torch.save(safetensors.torch.load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def with_other_weights(folder):
    safetensors.torch.save_file({"other": torch.zeros(1)}, folder / "model.safetensors")


def without_tokenizer(folder):
    (folder / "vocab.txt").unlink()


@pytest.mark.parametrize("spoil", [with_code, pickled, with_other_weights, without_tokenizer])
def test_a_folder_that_is_unsafe_or_incomplete_is_refused(toy, tmp_path, spoil):
    spoil(folder := shutil.copytree(toy, tmp_path / "copy"))
    with pytest.raises(VaealignError, match="copy cannot be used as an encoder"):
        vaealign.load(None, encoder=folder)
    assert not (folder / "ran").exists()


def test_the_missing_extra_is_named(toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(VaealignError, match=r"pip install '\.\[encoder\]'"):
        vaealign.load(None, encoder=toy)


def test_tuning_is_judged_against_the_default_decoder(toy, fast, styled_gold):
    aligner = vaealign.Aligner(fast.model.with_stages(encoder=Encoder.named(toy, "cpu")))
    _, estimate = vaealign.tune_on_gold(aligner, PAIRS[:50], styled_gold[:50])
    default, posterior = (
        metrics.score(aligner.align(PAIRS[:50], Decoding(name)), styled_gold[:50]).aer
        for name in (None, "posterior")
    )
    assert estimate.untuned_aer == pytest.approx(default) and default != pytest.approx(posterior)


def test_an_encoder_whose_weights_were_replaced_is_refused(toy, tmp_path):
    folder = shutil.copytree(toy, tmp_path / "encoder")
    vaealign.train(PAIRS[:20], "fast", encoder=folder).save(tmp_path / "model")
    (folder / "notes.txt").write_text("another file changes nothing")
    vaealign.load(tmp_path / "model")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    weights["embeddings.word_embeddings.weight"][-1] += 1
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(VaealignError, match="has changed since training"):
        vaealign.load(tmp_path / "model")
    assert vaealign.load(tmp_path / "model", encoder=folder).align(PAIRS[:1])[0]


@pytest.mark.parametrize("kind", ["MBart", "Bart", "Marian"])
def test_an_encoder_decoder_is_refused(toy, tmp_path, kind):
    import transformers

    sizes = {f"{half}_{name}": 2 for half in ("encoder", "decoder") for name in ("layers", "attention_heads")}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=999, d_model=8, encoder_ffn_dim=8, decoder_ffn_dim=8, pad_token_id=0, **sizes
    )
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(toy).save_pretrained(tmp_path)
    with pytest.raises(VaealignError, match="is an encoder-decoder model"):
        vaealign.load(None, encoder=tmp_path)


@pytest.mark.parametrize("lost", ["model.safetensors", "config.json", "vocab.txt"])
def test_a_partial_download_is_completed(toy, tmp_path, monkeypatch, lost):
    cache, fetched = shutil.copytree(toy, tmp_path / "cache"), []
    (cache / lost).unlink()

    def snapshot_download(name, local_files_only=False, **options):
        if not local_files_only:
            fetched.append(shutil.copy(toy / lost, cache))
        return cache

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    with pytest.raises(VaealignError):
        Encoder(EncoderSettings("some/encoder")).open("cpu")  # a stored model's name never downloads
    for _ in range(2):
        assert vaealign.load(None, encoder="some/encoder").align(PAIRS[:1])[0]
    assert len(fetched) == 1

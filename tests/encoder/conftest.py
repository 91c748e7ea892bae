import os

import pytest
import torch
import transformers

from tests.conftest import PAIRS
from vaealign import VaealignError
from vaealign.encoder.evidence import Encoder
from vaealign.settings import EncoderSettings

SMALL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
POSITIONS = 24


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The folder of an untrained BERT that has the example's words, and spells any other."""
    folder, letters = tmp_path_factory.mktemp("toy"), "abcdefghijklmnopqrstuvwxyz0123456789"
    words = sorted({word for pair in PAIRS for side in pair for word in side.split()} | set(letters))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{letter}" for letter in letters)]
    (folder / "vocab.txt").write_text("\n".join(pieces), "utf-8")
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32, "num_hidden_layers": 4}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=POSITIONS, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.BertModel(config)
    network.embeddings.position_embeddings.weight.data *= 0.1  # so that a word is much the same anywhere
    network.save_pretrained(folder)
    return folder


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

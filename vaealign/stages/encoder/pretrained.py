"""A Hugging Face encoder, cut off at its middle layer, and the vectors that it gives words."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vaealign.corpus.batches import Sentences
from vaealign.errors import VaealignError
from vaealign.settings import CPU

log = logging.getLogger(__name__)

Spellings = list[list[int]]  # each word's pieces

# Neither code nor pickles are fetched.
_FILES: Any = {"allow_patterns": ["*.json", "*.safetensors", "*.model", "*.txt"], "ignore_patterns": "*/*"}
_PROBE = "a the house 2031 , größe дом 家 بيت"  # its pieces show a change of tokenizer
_LONGEST_WORD, _WORD_PIECES, _WINDOW = 100, 16, 512
_CPU_PIECES, _GPU_PIECES = 1 << 10, 1 << 15  # in one call of the network


class Pretrained:
    """`name` is a folder or a model on the hub. Without `download`, that must be in the local cache."""

    def __init__(self, name: str, download: bool, device: str) -> None:
        try:
            import transformers
        except ImportError:
            raise VaealignError(
                f"the encoder {name} needs vaealign's encoder extra, as in pip install '.[encoder]'"
            ) from None
        self._device = device
        if os.path.isdir(name):
            self._open(transformers, name, name)
            return
        try:
            self._open(transformers, name, _from_cache(name))
        except VaealignError:
            if not download:
                raise
            # The cache may hold only a part, as after a broken download.
            self._open(transformers, name, _downloaded(name))

    def _open(self, transformers: Any, name: str, folder: str) -> None:
        device = self._device
        try:
            with _quiet(transformers.logging):
                self._tokenizer, self._network = _opened(transformers, folder)
            # Halved precision is three times as fast where the processor has it, and far slower elsewhere.
            halved = device == CPU and get_host_cpu_features().get("avx512bf16")
            self._network.to(device, torch.bfloat16 if halved else torch.float32)
            probe = self._tokenizer("a", return_special_tokens_mask=True)
            ids, own = probe["input_ids"], np.flatnonzero(np.logical_not(probe["special_tokens_mask"]))
            self._opening, self._closing = ids[: own[0]], ids[own[-1] + 1 :]
            # RoBERTa's first two positions are not for use.
            positions = getattr(self._network.config, "max_position_embeddings", _WINDOW) - 2
            self._window = min(positions, _WINDOW) - len(self._opening) - len(self._closing)
            self.vectors(Sentences(np.zeros((1, 1), np.int32), np.ones(1, np.int32)), self.spell(["a"]))
            self.checksum = _checksum(folder, self.spell(_PROBE.split()))
        except MemoryError, torch.OutOfMemoryError:
            raise
        except Exception as error:  # transformers has no one class for a model that it cannot use
            cause = str(error).strip().partition("\n")[0]
            raise VaealignError(f"{name} cannot be used as an encoder: {cause}") from error

    def spell(self, words: list[str]) -> Spellings:
        if not words:
            return []
        alone = [[word[:_LONGEST_WORD]] for word in words]
        found = self._tokenizer(alone, is_split_into_words=True, add_special_tokens=False)["input_ids"]
        return [pieces[:_WORD_PIECES] or [self._tokenizer.unk_token_id or 0] for pieces in found]

    @torch.inference_mode()
    def vectors(self, sentences: Sentences, spellings: Spellings) -> Tensor:
        """Encode words, as (batch, word, size).

        A word's vector is the sum of its pieces' states, at unit length, and is zero in the padding.
        """
        count, width = sentences.ids.shape
        sums = torch.zeros(count * width + 1, self._network.config.hidden_size, device=self._device)
        windows = sorted(self._windows(sentences, spellings), key=lambda window: -len(window[0]))
        while windows:
            size = max((_CPU_PIECES if self._device == CPU else _GPU_PIECES) // len(windows[0][0]), 1)
            (pieces, places), windows = zip(*windows[:size]), windows[size:]
            ids, rows = (pad_sequence(list(part), True, -1).to(self._device) for part in (pieces, places))
            padded = ids.where(ids >= 0, self._tokenizer.pad_token_id or 0)
            states = self._network(input_ids=padded, attention_mask=(ids >= 0).long()).last_hidden_state
            # Row 0 takes what is no word's. On a GPU, index_add_ would add in any order.
            if self._device == CPU:
                sums.index_add_(0, rows.flatten() + 1, states.flatten(0, 1).float())
            else:
                sums.index_put_((rows.flatten() + 1,), states.flatten(0, 1).float(), accumulate=True)
        return torch.nn.functional.normalize(sums[1:], dim=1).view(count, width, -1)

    def _windows(self, sentences: Sentences, spellings: Spellings) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield pieces, and their words' places in the batch. A long sentence's windows overlap by half."""
        before, after, step = [-1] * len(self._opening), [-1] * len(self._closing), self._window // 2
        for row, (ids, length) in enumerate(zip(sentences.ids.tolist(), sentences.lengths.tolist())):
            words = [spellings[word] for word in ids[:length]]
            pieces = list(chain.from_iterable(words))
            places = [row * len(ids) + place for place, word in enumerate(words) for _ in word]
            for begin in range(0, max(len(pieces) - self._window, 0) + step, step):
                seen = slice(begin, begin + self._window)
                framed = self._opening + pieces[seen] + self._closing
                yield torch.tensor(framed), torch.tensor(before + places[seen] + after)


def _checksum(folder: str, pieces: Spellings) -> str:
    digest = hashlib.sha256(repr(pieces).encode())
    for path in sorted(Path(folder).glob("model*.safetensors")):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _from_cache(name: str) -> str:
    from huggingface_hub import snapshot_download

    try:
        return str(snapshot_download(name, local_files_only=True, **_FILES))
    except Exception:
        raise VaealignError(
            f"the model's encoder, {name}, is not on this machine; "
            "align with --encoder and that name, which may download it, or with --no-encoder"
        ) from None


def _downloaded(name: str) -> str:
    from huggingface_hub import snapshot_download

    log.info("looking for %s on the Hugging Face hub", name)
    try:
        return str(snapshot_download(name, **_FILES))
    except Exception as error:  # the hub's own classes, and those of its HTTP library
        raise VaealignError(
            f"the encoder {name} is no folder, and could not be fetched from the hub ({type(error).__name__})"
        ) from error


def _opened(transformers: Any, folder: str) -> tuple[Any, Any]:
    safely = {"trust_remote_code": False, "local_files_only": True}
    config = transformers.AutoConfig.from_pretrained(folder, **safely)
    if config.is_encoder_decoder:
        raise ValueError(
            f"it is an encoder-decoder model ({config.model_type}); choose a BERT-like one, such as LaBSE"
        )
    config.num_hidden_layers = max(config.num_hidden_layers // 2, 1)
    network, report = transformers.AutoModel.from_pretrained(
        folder, config=config, use_safetensors=True, output_loading_info=True, **safely
    )
    if lacking := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"its weights lack {min(lacking)}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, add_prefix_space=True, split_special_tokens=True, **safely
    )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer's files are missing")
    return tokenizer, network.eval()


@contextmanager
def _quiet(their_logging: Any) -> Iterator[None]:
    """Silence transformers, which would list every layer that is left out."""
    level, bars = their_logging.get_verbosity(), their_logging.is_progress_bar_enabled()
    their_logging.set_verbosity_error()
    their_logging.disable_progress_bar()
    try:
        yield
    finally:
        their_logging.set_verbosity(level)
        if bars:
            their_logging.enable_progress_bar()

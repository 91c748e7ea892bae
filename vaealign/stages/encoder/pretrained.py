"""A Hugging Face encoder, cut off at its middle layer, and the vectors that it gives words."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from vaealign.arrays import Tensors
from vaealign.runtime.torch_threads import one_torch_thread
from vaealign.settings import CPU
from vaealign.stages.encoder import hub
from vaealign.stages.encoder.adapters import check_fit, summed
from vaealign.stages.encoder.linear import Frozen, linear_layers, with_layers

Spellings = list[list[int]]  # each word's pieces

_PROBE = "a the house 2031 , größe дом 家 بيت"  # its pieces show a change of tokenizer
_LONGEST_WORD, _WORD_PIECES, _WINDOW = 100, 16, 512
_CPU_PIECES, _GPU_PIECES = 384, 1 << 15  # in one call of the network


class Pretrained:
    """An encoder as it was published. `adapted` makes the one to align with."""

    def __init__(self, tokenizer: Any, network: Any, folder: str, device: str) -> None:
        self._tokenizer, self.device = tokenizer, device
        self.network = self._published = network.to(device, torch.float32)
        probe = tokenizer("a", return_special_tokens_mask=True)
        ids, own = probe["input_ids"], np.flatnonzero(np.logical_not(probe["special_tokens_mask"]))
        self._opening, self._closing = ids[: own[0]], ids[own[-1] + 1 :]
        # RoBERTa's first two positions are not for use.
        positions = getattr(network.config, "max_position_embeddings", _WINDOW) - 2
        self._window = min(positions, _WINDOW) - len(self._opening) - len(self._closing)
        self.vectors([self.spell(["a"])])
        self.checksum = hub.checksum(folder, self.spell(_PROBE.split()))

    @classmethod
    def open(cls, name: str, download: bool, device: str) -> Pretrained:
        return hub.open_encoder(name, download, partial(cls, device=device))

    def adapted(self, parts: Sequence[Tensors], depth: int | None = None) -> Pretrained:
        """Return the published encoder's first `depth` layers, with these adapters merged into them."""
        network: Any = with_layers(self._published, {})
        if depth:
            network.encoder.layer = network.encoder.layer[:depth]
        layers = linear_layers(network)
        for part in parts:
            check_fit(part, {name: layer.weight.shape for name, layer in layers.items()})
        adapters = summed(parts)

        def change(name: str) -> Tensor | None:
            if f"{name}.up" not in adapters:
                return None
            up, down = (torch.tensor(adapters[f"{name}.{end}"]).float() for end in ("up", "down"))
            return (up @ down).to(self.device)

        with one_torch_thread():  # the last bits of a product depend on how many threads made it
            frozen: dict[str, nn.Module] = {name: Frozen(layers[name], change(name)) for name in layers}
        return self.running(with_layers(network, frozen))

    def running(self, network: nn.Module) -> Pretrained:
        """Return a copy that runs another form of the network."""
        (other := copy.copy(self)).network = network
        return other

    def spell(self, words: list[str]) -> Spellings:
        if not words:
            return []
        alone = [[word[:_LONGEST_WORD]] for word in words]
        found = self._tokenizer(alone, is_split_into_words=True, add_special_tokens=False)["input_ids"]
        return [pieces[:_WORD_PIECES] or [self._tokenizer.unk_token_id or 0] for pieces in found]

    def cosines(self, sources: Sequence[Spellings], targets: Sequence[Spellings]) -> Tensor:
        """Compare the words of each pair, as (pair, source, target). The padding is zero."""
        vectors, pairs = self.vectors([*sources, *targets]), len(sources)
        return vectors[:pairs, : max(map(len, sources))] @ vectors[pairs:, : max(map(len, targets))].mT

    def vectors(self, sentences: Sequence[Spellings]) -> Tensor:
        """Encode words, as (sentence, word, size).

        A word's vector is the sum of its pieces' states, at unit length, and is zero in the padding.
        """
        count, width = len(sentences), max(map(len, sentences))
        sums = torch.zeros(count * width + 1, self.network.config.hidden_size, device=self.device)
        windows = sorted(self._windows(sentences, width), key=lambda window: -len(window[0]))
        while windows:
            size = max((_CPU_PIECES if self.device == CPU else _GPU_PIECES) // len(windows[0][0]), 1)
            (pieces, places), windows = zip(*windows[:size]), windows[size:]
            ids, rows = (pad_sequence(list(part), True, -1).to(self.device) for part in (pieces, places))
            padded = ids.where(ids >= 0, self._tokenizer.pad_token_id or 0)
            states = self.network(input_ids=padded, attention_mask=(ids >= 0).long()).last_hidden_state
            # Row 0 takes what is no word's. On a GPU, index_add_ would add in any order.
            if self.device == CPU:
                sums.index_add_(0, rows.flatten() + 1, states.flatten(0, 1))
            else:
                sums.index_put_((rows.flatten() + 1,), states.flatten(0, 1), accumulate=True)
        return nn.functional.normalize(sums[1:], dim=1).view(count, width, -1)

    def _windows(self, sentences: Sequence[Spellings], width: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield pieces, and their words' places in the batch. A long sentence's windows overlap by half."""
        before, after, step = [-1] * len(self._opening), [-1] * len(self._closing), self._window // 2
        for row, words in enumerate(sentences):
            pieces = list(chain.from_iterable(words))
            places = [row * width + place for place, word in enumerate(words) for _ in word]
            for begin in range(0, max(len(pieces) - self._window, 0) + step, step):
                seen = slice(begin, begin + self._window)
                framed = self._opening + pieces[seen] + self._closing
                yield torch.tensor(framed), torch.tensor(before + places[seen] + after)

"""Remake the adapters for LaBSE, and the link scorer for encoders, from the golds of make_scorer.py.

The scorer learns only from the evidence of adapters that have not seen the pair. No test gold is used.
docs/encoder.md describes the method.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.numpy
import torch
from make_scorer import (
    SCHEDULE,
    SHARES,
    Recipe,
    annotated,
    gold_batches,
    model_of,
    phrases,
    train_scorer,
    without_test,
)
from sets import LABSE, MINILM, data_parser, trained, unpack

import vaealign
from vaealign.decoding.scorer import scorer
from vaealign.decoding.scorer.examples import Annotated
from vaealign.formats.gold import read_gold
from vaealign.links import SURE
from vaealign.model.model import Model
from vaealign.runtime.job import Job, silent
from vaealign.runtime.torch_threads import one_torch_thread
from vaealign.stages.encoder import adapters
from vaealign.stages.encoder.adapting import LabelledPair, train_adapters
from vaealign.stages.encoder.model import Encoder
from vaealign.tasks.adapt import labelled_pairs

LAYERS, EPOCHS, LONGEST = 5, 2, 130  # the last is in pieces of a pair
REPEATS = {"en-ro": 2}  # in an epoch, as it is much smaller than the other two large golds
# Each fold leaves out some golds altogether, and a third of the pairs of the others.
FOLDS = [["en-cs"], ["en-ja"], ["en-ro", "en-fr"]]
# The weight of a `fast` model of so many pairs among the scorer's examples. Larger ones have 1.
SMALL_MODELS = {20: 0.3, 300: 0.7, 3000: 1}
NO_MODEL, KNOWN_LANGUAGE, OTHER_ENCODER, PHRASES = 2, 0.5, 0.5, 0.3  # more such weights
RECIPE = Recipe([(96, 32, 2, 2), (96, 32, 1, 1)], SCHEDULE._replace(steps=12_000), 0.85, 2, with_encoder=True)


class Remembering:
    """An open encoder that reads each pair once, however many models ask for it."""

    def __init__(self, encoder: Encoder) -> None:
        self._network, self._known = encoder.open(encoder.device), {}
        self.spell = self._network.spell
        self.encoder = replace(encoder, opened={encoder.device: self})

    def cosines(self, sources: list, targets: list) -> torch.Tensor:
        pairs = {repr(pair): pair for pair in zip(sources, targets)}
        if new := [key for key in pairs if key not in self._known]:
            self._known.update(zip(new, self._network.cosines(*zip(*map(pairs.get, new)))))
        found = torch.zeros(len(sources), max(map(len, sources)), max(map(len, targets)))
        for matrix, (source, target) in zip(found, zip(sources, targets)):
            real = slice(len(source)), slice(len(target))
            matrix[real] = self._known[repr((source, target))][real]
        return found


def dev_split(folder: Path) -> tuple[list, list]:
    return list(vaealign.Files(folder / "dev.src", folder / "dev.tgt")), read_gold(folder / "dev.gold")


def examples(encoder: Encoder, folders: list[Path], fold: int | None) -> Iterator[LabelledPair]:
    """Yield what a fold's adapters learn from, or with no fold, the package's."""
    for folder in folders:
        if fold is None or folder.name not in FOLDS[fold]:
            pairs, gold = (
                [x for at, x in enumerate(part) if at % len(FOLDS) != fold] for part in dev_split(folder)
            )
            text = vaealign.Corpus(pairs, subwords="none")
            found = labelled_pairs(encoder, text.sides, gold_batches(text, gold))
            usable = [pair for pair in found if pair.pieces < LONGEST and (pair.labels == SURE).any()]
            yield from usable * REPEATS.get(folder.name, 1)


def all_adapters(encoder: Encoder, folders: list[Path], keep: Path) -> list[dict]:
    """Return the package's adapters, and then each fold's. Those that `keep` has are not trained again."""
    paths = {fold: keep / f"adapters-{fold}.safetensors" for fold in (None, *range(len(FOLDS)))}
    missing = [fold for fold in paths if not paths[fold].exists()]
    golds = [list(examples(encoder, folders, fold)) for fold in missing]
    found = train_adapters(encoder.open("cpu"), golds, EPOCHS, 10**9, 0, Job.of(None, silent))
    for fold, arrays in zip(missing, found):
        safetensors.numpy.save_file(arrays, paths[fold])
    return list(map(safetensors.numpy.load_file, paths.values()))


def aligned_golds(
    folder: Path, folds: list[Encoder], other: Encoder
) -> Iterator[tuple[list[Annotated], float]]:
    """Yield one set's dev pairs, as each model sees them with each encoder, and their weight."""
    (pairs, gold), text = dev_split(folder), without_test(folder)
    own = next(fold for fold, left_out in enumerate(FOLDS) if folder.name in left_out)
    large = [vaealign.load(trained(preset, folder), device="cpu").model for preset in ("fast", "standard")]
    models = [(Model.untrained(), None, NO_MODEL), *((model, None, 1) for model in large)]
    models += [(model_of(text[:size], "fast", folder), size, weight) for size, weight in SMALL_MODELS.items()]
    for model, size, weight in models:

        def seen(encoder: Encoder, rows: slice, model: Model = model) -> list[Annotated]:
            return annotated(model.with_stages(encoder=encoder), pairs[rows], gold[rows])

        yield seen(folds[own], slice(size)), weight
        thirds = (seen(folds[k], slice(k, size, len(FOLDS))) for k in range(len(FOLDS)) if k != own)
        yield [batch for third in thirds for batch in third], weight * KNOWN_LANGUAGE
        yield seen(other, slice(size)), weight * OTHER_ENCODER / 2
        if size is None:
            yield annotated(model.with_stages(encoder=folds[own]), *phrases(pairs[:200], gold)), PHRASES


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.add_argument("--keep", type=Path, help="a folder for the models, which later runs then reuse")
    options, published = arguments.parse_args(), Encoder.named(LABSE, "cpu")
    plain = Encoder(replace(published.settings, layers=LAYERS))
    with TemporaryDirectory() as scratch, one_torch_thread():
        keep = Path(options.keep or scratch).absolute()
        for name in SHARES:
            unpack(options.data, name, options.pairs, keep / name)
        general, *by_fold = all_adapters(plain, folders := [keep / name for name in SHARES], keep)
        facts = {"checksum": plain.settings.checksum, "layers": str(LAYERS)}
        safetensors.numpy.save_file(general, Path(adapters.__file__).with_name(adapters.GENERAL_FILE), facts)
        folds = [Remembering(plain.tuned_with(own)).encoder for own in by_fold]
        other = Remembering(Encoder.named(MINILM, "cpu")).encoder
        groups, weights = [], []
        for folder in folders:
            for group, weight in aligned_golds(folder, folds, other):
                groups, weights = [*groups, group], [*weights, weight * SHARES[folder.name]]
        found = train_scorer(groups, weights, RECIPE)
        safetensors.numpy.save_file(found.tensors(), Path(scorer.__file__).with_name(scorer.ENCODER_FILE))


if __name__ == "__main__":
    main()

"""Why the slides' recipe misses their 5.01 on en-fr: the text, the lexicon, the features, or the objective.

Every figure is the test error of the sixteen features alone. Give --pairs 2000000 for all of the text.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sets import data_parser, header, row, trained, unpack

import vaealign
from vaealign import Aligner, Decoding, metrics
from vaealign.decoding.loglinear.contrastive import starting_weights
from vaealign.decoding.loglinear.decoder import LogLinear
from vaealign.formats.gold import read_gold

TRIES = 600


def error(aligner: Aligner, weights: np.ndarray, text: vaealign.Corpus, gold: list) -> float:
    weighted = Aligner(replace(aligner.model, loglinear=LogLinear(weights)))
    return 100 * metrics.score(weighted.align(text, Decoding("loglinear"), swap=False), gold).aer


def fitted(aligner: Aligner, weights: np.ndarray, text: vaealign.Corpus, gold: list) -> np.ndarray:
    """Try random changes to the weights, and keep each that does not raise the error on the gold."""
    random, least = np.random.default_rng(0), error(aligner, weights, text, gold)
    for _ in range(TRIES):
        tried = weights + random.normal(0, 0.03, len(weights)) * (weights != 0) * (
            random.random(len(weights)) < 0.25
        )
        if (rate := error(aligner, tried, text, gold)) <= least:
            weights, least = tried, rate
    return weights


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.add_argument("--presets", nargs="+", default=["hmm", "fast"], help="that give the lexicon")
    arguments.add_argument("--keep", type=Path, help="a folder for the models, which later runs then reuse")
    options = arguments.parse_args()
    header("lexicon", "the signs", "`--recipe slides`", "then fitted to the dev gold")
    with TemporaryDirectory() as scratch:
        unpack(options.data, "en-fr", options.pairs, folder := Path(options.keep or scratch).absolute())
        dev, test = (
            (
                vaealign.Corpus(vaealign.Files(folder / f"{name}.src", folder / f"{name}.tgt")),
                read_gold(folder / f"{name}.gold"),
            )
            for name in ("dev", "test")
        )
        for preset in options.presets:
            aligner = vaealign.load(trained(preset, folder))
            tuned = vaealign.tune(aligner, recipe="slides").model.loglinear.weights
            tried = starting_weights("slides"), tuned, fitted(aligner, tuned, *dev)
            row(f"`{preset}`", *(f"{error(aligner, weights, *test):.2f}" for weights in tried))


if __name__ == "__main__":
    main()

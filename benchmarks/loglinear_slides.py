"""The three tables and the plot of Liu and Sun's slides (2015), with their figures beside ours.

docs/loglinear.md says how each is made, and where that differs from the slides.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sets import data_parser, header, row, unpack

import vaealign
from vaealign import Decoding, metrics
from vaealign.corpus.batches import Batch
from vaealign.decoding.loglinear import sampling
from vaealign.decoding.loglinear.alignments import features_of
from vaealign.decoding.loglinear.candidates import Candidates, likely_cells
from vaealign.decoding.loglinear.contrastive import corrupt, starting_weights
from vaealign.formats.gold import read_gold
from vaealign.formats.words import words_of

SETS = ["en-fr", "en-zh"]
SHORT_PAIRS, SHORT_WORDS, DRAWS = 100, 4, 10
# The slides' figures.
SAMPLERS = {
    1: (1.5411, 0.1653),
    5: (0.7410, 0.1477),
    10: (0.6550, 0.1396),
    50: (0.5498, 0.1108),
    100: (0.5396, 0.1086),
    500: (0.5180, 0.0932),
}
NOISES = {
    "shuffle": (8.93, 21.05),
    "delete": (9.03, 21.49),
    "insert": (12.87, 24.87),
    "replace": (13.13, 25.59),
}
GIZA, BERKELEY, FAST_ALIGN = (6.36, 21.92), (5.34, 21.67), (15.20, 28.44)
VIGNE, CONTRASTIVE = (4.28, 19.37), (5.01, 20.24)

SIXTEEN = starting_weights("slides") != 0
UNPRUNED = {
    "prune": 0,
    "sample_cells": 1_000_000,
    "max_length": 50,
}  # every cell is a candidate, which is slow
LOGLINEAR, GROWN = Decoding("loglinear"), Decoding("viterbi")


class Benchmark:
    """One set, and its `fast` model."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.corpus = folder, vaealign.Corpus(self.files("corpus", folder))
        self.fast = vaealign.train(self.corpus, "fast")

    @staticmethod
    def files(split: str, folder: Path) -> vaealign.Files:
        return vaealign.Files(folder / f"{split}.src", folder / f"{split}.tgt")

    def error(self, aligner: vaealign.Aligner, decoding: Decoding) -> float:
        links = aligner.align(self.files("test", self.folder), decoding)
        return 100 * metrics.score(links, read_gold(self.folder / "test.gold")).aer

    def tuned(self, recipe: str, **settings: object) -> float:
        return self.error(vaealign.tune(self.fast, self.corpus, recipe, **settings), LOGLINEAR)

    def classic(self, preset: str, **settings: object) -> float:
        return self.error(vaealign.train(self.corpus, preset, **settings), GROWN)

    def supervised(self) -> float:
        """With no dev split, this is the cross-validated error on the test split."""
        split = "dev" if (self.folder / "dev.gold").exists() else "test"
        gold = self.folder / f"{split}.gold"
        aligner, estimate = vaealign.tune_on_gold(self.fast, self.files(split, self.folder), gold)
        return self.error(aligner, Decoding()) if split == "dev" else 100 * estimate.tuned_aer

    def short_pairs(self, random: np.random.Generator) -> list[Candidates]:
        """Pairs that are short enough to enumerate, and their shuffled copies. Every cell is a candidate."""
        pairs = dict.fromkeys(self.files("corpus", self.folder))
        short = [pair for pair in pairs if all(1 < len(words_of(side)) <= SHORT_WORDS for side in pair)]
        text = vaealign.Corpus([short[index] for index in random.permutation(len(short))[:SHORT_PAIRS]])
        extractor, real = self.fast.model.feature_extractor(text.source, text.target), text.batch(0)
        noisy = Batch(*(corrupt(side, "shuffle", 0, random) for side in real))
        return [
            Candidates.of(evidence, likely_cells(evidence, 0)) for evidence in map(extractor, (real, noisy))
        ]


def enumerated(candidates: Candidates, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each draw of weights and each pair: the expected features, and the mass of the best 1 to 100."""
    expected, mass = [], []
    for pair in (candidates.take(np.array([index])) for index in range(candidates.pairs)):
        [features] = features_of(pair, sampling.every_alignment(pair))
        shares = sampling.softmax(draws @ features.T)
        expected.append(shares @ features)
        mass.append(np.pad(-np.sort(-shares), ((0, 0), (0, 100)))[:, :100].cumsum(1))
    return np.stack(expected, 1), np.stack(mass, 1)


def compare_samplers(copies: list[Candidates], draws: np.ndarray, random: np.random.Generator) -> None:
    exact = np.subtract(*(enumerated(twin, draws)[0] for twin in copies))

    def error(sampler, *arguments) -> str:
        found = [np.subtract(*(sampler(twin, weights, *arguments) for twin in copies)) for weights in draws]
        return f"{abs(found - exact)[..., SIXTEEN].mean():.4f}"

    header("samples", "Gibbs", "slides", "top-n", "slides")
    for n, (gibbs, top) in SAMPLERS.items():
        row(n, error(sampling.gibbs, n, random), f"{gibbs:.4f}", error(sampling.top_n, n), f"{top:.4f}")


def plot_concentration(real: Candidates, curves: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    panel = figure.subplots()
    header("weights", "best 1", "best 5", "best 10", "best 100")
    for name, draws in curves.items():
        mass = enumerated(real, draws)[1].mean((0, 1))
        panel.plot(range(1, 101), mass, label=name)
        row(name, *(f"{mass[n - 1]:.3f}" for n in (1, 5, 10, 100)))
    panel.set(
        xlabel="n", ylabel="probability of the n best alignments", xscale="log", xlim=(1, 100), ylim=(0, 1)
    )
    panel.set_xticks([1, 2, 5, 10, 20, 50, 100], ["1", "2", "5", "10", "20", "50", "100"])
    figure.legend(title="weights", loc="outside right upper")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def beside(ours: list[float], theirs: tuple[float, float]) -> list[str]:
    return [f"{figure:.2f}" for pair in zip(ours, theirs) for figure in pair]


def main() -> None:
    arguments = data_parser(__doc__)
    arguments.add_argument("--plot", type=Path, default=Path("concentration.svg"), help="where to draw it")
    options, random = arguments.parse_args(), np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        for name in SETS:
            unpack(options.data, name, options.pairs, Path(scratch, name))
        sets = [Benchmark(Path(scratch, name)) for name in SETS]
        copies, draws = sets[0].short_pairs(random), random.uniform(-1, 1, (DRAWS, len(SIXTEEN))) * SIXTEEN
        compare_samplers(copies, draws, random)
        curves = {"random": draws}
        for recipe in ("anchored", "slides"):
            curves[recipe] = vaealign.tune(sets[0].fast, sets[0].corpus, recipe).model.loglinear.weights[None]
        plot_concentration(copies[0], curves, options.plot)

        columns = [title for name in SETS for title in (name, "slides")]
        header("noise", *columns, *(f"{name}, {kind}" for kind in ("pruned", "anchored") for name in SETS))
        alone, pruned, anchored = {}, {}, {}
        for noise, theirs in NOISES.items():
            alone[noise] = [each.tuned("slides", noise=noise, **UNPRUNED) for each in sets]
            pruned[noise] = [each.tuned("slides", noise=noise) for each in sets]
            anchored[noise] = [each.tuned("anchored", noise=noise) for each in sets]
            row(
                noise,
                *beside(alone[noise], theirs),
                *(f"{rate:.2f}" for rate in pruned[noise] + anchored[noise]),
            )

        header("slides' system", "ours", *columns)
        row("GIZA++", "`hmm`", *beside([each.classic("hmm") for each in sets], GIZA))
        row(
            "Berkeley",
            "`fast`",
            *beside([each.error(each.fast, Decoding("posterior")) for each in sets], BERKELEY),
        )
        row(
            "fast_align",
            "`ibm1 --set tension=4`",
            *beside([each.classic("ibm1", tension=4) for each in sets], FAST_ALIGN),
        )
        row("Vigne", "`tune --gold`", *beside([each.supervised() for each in sets], VIGNE))
        row("contrastive", "`tune --recipe slides`, unpruned", *beside(alone["shuffle"], CONTRASTIVE))
        row("contrastive", "`tune --recipe slides`", *beside(pruned["shuffle"], CONTRASTIVE))
        row("contrastive", "`tune`", *beside(anchored["shuffle"], CONTRASTIVE))


if __name__ == "__main__":
    main()

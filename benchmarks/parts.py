"""What each part contributes: the mean error over the dev splits as the parts are added, one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

from sets import add_sets, data_parser, each_set, header, row, trained

import vaealign
from vaealign import Aligner, Decoding, metrics
from vaealign.formats.gold import read_gold
from vaealign.presets import PRESETS, Preset

# The settings of the count stage that leave each part out.
WITHOUT = {
    "back-off to prefixes": {"prefixes": ()},
    "leave-one-out and the discount": {"leave_out": 0, "discount": 0},
    "spelling": {"spelling": 0},
    "copies and repeats": {"copies": False},
    "priors from the corpus": {"adaptive": False},
    "jumps by word and by its neighbours": {"jump_words": 0, "neighbour_power": 0},
    "sharper NULL ratios": {"null_power": 1},
}


def steps(folder: Path) -> Iterator[tuple[str, Aligner, str]]:
    """Each one's name, model and decoder."""
    corpus = vaealign.Corpus(vaealign.Files(folder / "corpus.src", folder / "corpus.tgt"))
    names = ["an HMM whose directions agree", *(f"+ {name}" for name in WITHOUT)]
    for number, name in enumerate(names[:-1]):
        left_out = {key: value for part in list(WITHOUT.values())[number:] for key, value in part.items()}
        PRESETS["part"] = Preset(replace(PRESETS["fast"].counts, **left_out))
        yield name, vaealign.train(corpus, "part"), "posterior"
    fast, standard, best = (vaealign.load(trained(preset, folder)) for preset in ("fast", "standard", "best"))
    yield names[-1], fast, "posterior"
    yield "+ the link scorer, which makes `fast`", fast, "scorer"
    yield "+ the VAE, which makes `standard`", standard, "scorer"
    yield "+ a wider VAE, trained for longer, which makes `best`", best, "scorer"


def main() -> None:
    arguments, table = add_sets(data_parser(__doc__)), defaultdict(list)
    arguments.set_defaults(split="dev")
    options = arguments.parse_args()
    for folder in each_set(options):
        *sides, gold = (folder / f"{options.split}.{suffix}" for suffix in ("src", "tgt", "gold"))
        for name, aligner, decoder in steps(folder):
            links = aligner.align(vaealign.Files(*sides), Decoding(decoder))
            table[name].append(100 * metrics.score(links, read_gold(gold)).aer)
    header("parts", "mean AER")
    for name, rates in table.items():
        row(name, f"{mean(rates):.2f}")


if __name__ == "__main__":
    main()

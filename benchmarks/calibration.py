"""How often the link scorer's probability is right, on the sets whose gold it never saw.

Every cell that it judges counts, and not only those that become links. Possible links in the gold do not.
"""

import numpy as np
from sets import UNSEEN_SETS, add_sets, each_set, header, parser, row, trained

import vaealign
from vaealign.formats.gold import read_gold

EVERY_CELL = vaealign.Decoding("scorer", threshold=0)


def main() -> None:
    arguments = add_sets(parser(__doc__))
    arguments.set_defaults(sets=UNSEEN_SETS)
    options = arguments.parse_args()
    found: dict[str, list] = {preset: [] for preset in options.presets}
    for folder in each_set(options):
        text = vaealign.Files(folder / f"{options.split}.src", folder / f"{options.split}.tgt")
        gold = read_gold(folder / f"{options.split}.gold")
        for preset, cells in found.items():
            for pair, (sure, possible) in zip(
                vaealign.load(trained(preset, folder)).details(text, EVERY_CELL), gold
            ):
                judged = zip(pair.links, pair.confidences)
                cells += [
                    (chance, link in sure) for link, chance in judged if link in sure or link not in possible
                ]
    header("confidence", *(f"`{preset}`, {what}" for preset in found for what in ("mean", "right")))
    tables = list(map(np.array, found.values()))
    for tenth in range(10):
        means = (table[(10 * table[:, 0]).astype(int).clip(max=9) == tenth].mean(0) for table in tables)
        row(f"{tenth / 10} to {(tenth + 1) / 10}", *(f"{value:.2f}" for pair in means for value in pair))


if __name__ == "__main__":
    main()

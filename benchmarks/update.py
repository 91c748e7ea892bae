"""What `train --from` wins back, when a set's test and dev pairs are added to a model of the rest."""

import time
from pathlib import Path

from sets import VAEALIGN, add_sets, each_set, header, measure, parser, row

import vaealign
from vaealign import metrics
from vaealign.formats.gold import read_gold


def run_set(preset: str, folder: Path) -> None:
    gold = [pair for split in ("test", "dev") for pair in read_gold(folder / f"{split}.gold")]
    text = list(vaealign.Files(folder / "corpus.src", folder / "corpus.tgt"))
    new = text[: len(gold)]
    for name, pairs in (("all", text), ("old", text[len(gold) :]), ("new", new)):
        (folder / name).write_text("".join(f"{one} ||| {other}\n" for one, other in pairs), "utf-8")

    def command(name: str, *options: str) -> float:
        return measure([*VAEALIGN, "train", "-q", "-i", name, "-m", f"{name}.model", *options], folder).wall

    whole, _ = command("all", "--preset", preset), command("old", "--preset", preset)
    added = command("new", "--from", "old.model")
    models = [vaealign.load(folder / f"{name}.model") for name in ("old", "new", "all")]
    old, updated, best = (100 * metrics.score(each.align(new), gold).aer for each in models)
    vaealign.train(new, "fast"), vaealign.update(models[0], new)  # loads the kernels
    times = [time.perf_counter()]
    for job in (lambda: vaealign.update(models[0], new), lambda: vaealign.train(text, preset)):
        job()
        times.append(time.perf_counter())
    rates = (f"{rate:.2f}" for rate in (old, updated, best))
    within = (times[1] - times[0]) / (times[2] - times[1])
    row(
        folder.name,
        f"`{preset}`",
        *rates,
        f"{(old - updated) / (old - best):.0%}",
        f"{added / whole:.2f}",
        f"{within:.2f}",
    )


def main() -> None:
    arguments = add_sets(parser(__doc__))
    arguments.set_defaults(sets=["en-hu", "en-it"])
    options = arguments.parse_args()
    header("set", "preset", "old", "updated", "all", "won back", "time, as commands", "time, in Python")
    for folder in each_set(options):
        for preset in options.presets:
            run_set(preset, folder)


if __name__ == "__main__":
    main()

"""`vaealign score`."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

import click

from vaealign import metrics
from vaealign.cli import options
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.bitext import Files, token_counts
from vaealign.formats.gold import read_gold
from vaealign.formats.pharaoh import read_links
from vaealign.formats.text import STDIN, check_one_stdin, display_name
from vaealign.links import check_range, fit_better_swapped

Line = TypeVar("Line")

_LABELS = {
    "": {"aer": "AER", "precision": "precision", "recall": "recall", "f1": "F1"},
    "unaligned": {
        "found": "unaligned words",
        "gold": "unaligned in the gold",
        "accuracy": "unaligned accuracy",
        "precision": "unaligned precision",
        "recall": "unaligned recall",
    },
    "agreement": {
        "links": "agreed links",
        "forward_ratio": "share of forward",
        "reverse_ratio": "share of reverse",
        "intersection_aer": "intersection error",
    },
}


@click.command(short_help="Measure links against gold links.")
@click.argument("links", type=options.FILE, default=STDIN)
@options.gold(required=True)
@click.option("--first", is_flag=True, help="The gold is for the first lines of LINKS.")
@click.option("--last", is_flag=True, help="The gold is for the last lines of LINKS.")
@options.swap("The gold has the target index first.")
@options.sides
@click.option(
    "--reverse", type=options.FILE, metavar="FILE",
    help="The reverse direction's links, where LINKS has the forward ones: also measure how far they agree.",
)  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the figures as fractions.")
@options.common
def score(
    links: str, gold_path: str, first: bool, last: bool, one_based: bool, zero_based: bool, swap: bool | None,
    source: str | None, target: str | None, reverse: str | None, as_json: bool, encoding: str,
) -> None:  # fmt: skip
    """Print the alignment error rate, precision, recall and F1 of LINKS, or of standard input.

    With -s and -t, every link is checked against the length of its sentences, and the words that have no
    link are measured too.
    """
    if first and last:
        raise UsageError("give --first or --last, not both")
    if (source is None) != (target is None):
        raise UsageError("give -s and -t together")
    check_one_stdin(links, gold_path, source, target, reverse)
    gold = read_gold(gold_path, options.base(one_based, zero_based), encoding)
    if swap:
        gold = [pair.swapped() for pair in gold]
    gold_name = display_name(gold_path)

    def scored(lines: Iterable[Line], name: str) -> list[tuple[int, Line]]:
        """The lines that the gold is for, with their numbers."""
        numbered = enumerate(lines, 1)
        kept = list(islice(numbered, len(gold)) if first else deque(numbered, len(gold)))
        count = kept[-1][0] if kept else 0
        if count < len(gold) or (count > len(gold) and not last):
            hint = "; pass --first or --last to say which are meant" if count > len(gold) else ""
            raise VaealignError(f"{gold_name} has gold for {len(gold)} lines but {name} has {count}{hint}")
        # Read to the end, so that a program that feeds the pipe does not see it close.
        if count + sum(1 for _ in numbered) > len(gold) and not gold[-1].possible:
            raise VaealignError(
                f"{gold_name}, line {len(gold)}: a blank last line could be a pair or a stray; "
                f"remove it, or cut {name} to the gold's lines"
            )
        return kept

    alignments = {}
    for path in [links] if reverse is None else [links, reverse]:
        name = display_name(path)
        found = scored(read_links(path, encoding), name)
        if swap is None and fit_better_swapped((one, pair.possible) for (_, one), pair in zip(found, gold)):
            raise VaealignError(
                f"{name} fits {gold_name} far better with the gold's sides exchanged; "
                "pass --swap if the gold has the target first, or --no-swap if it has not"
            )
        alignments[path] = found
    bare = {path: [one for _, one in found] for path, found in alignments.items()}
    result = metrics.score(bare[links], gold)
    report: dict[str, Any] = {key: getattr(result, key) for key in _LABELS[""]} | result._asdict()
    if source is not None:
        files = Files(source, target, encoding=encoding)
        lengths = token_counts(pair for _, pair in scored(files, str(files)))
        for path, found in alignments.items():
            check_range(found, lengths, f"{display_name(path)}, line")
        check_range(enumerate((pair.possible for pair in gold), 1), lengths, f"{gold_name}, pair")
        words = metrics.unaligned(bare[links], gold, lengths)
        report["unaligned"] = {key: getattr(words, key) for key in _LABELS["unaligned"]} | words._asdict()
    if reverse:
        report["agreement"] = metrics.agreement(bare[links], bare[reverse], gold)._asdict()
    click.echo(json.dumps(report) if as_json else "\n\n".join(_sections(report)))


def _sections(report: dict[str, Any]) -> Iterator[str]:
    for section, labels in _LABELS.items():
        if figures := report.get(section) if section else report:
            width = max(map(len, labels.values())) + 1
            yield "\n".join(
                f"{label:<{width}}{figures[key]:{'8d' if isinstance(figures[key], int) else '8.2%'}}"
                for key, label in labels.items()
            )

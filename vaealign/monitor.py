"""Following a network's training. Nothing here changes the model: no checkpoint is chosen by its error."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from vaealign import metrics
from vaealign.aligner import Aligner
from vaealign.corpus.corpus import Corpus
from vaealign.errors import VaealignError
from vaealign.formats.bitext import Files, Pairs, read_pairs, token_counts
from vaealign.formats.gold import read_gold
from vaealign.formats.text import PathLike, display_name
from vaealign.links import Gold, check_range
from vaealign.progress import Record
from vaealign.settings import Decoding

log = logging.getLogger(__name__)


class DevSet:
    """A text and its gold links, which are checked against it."""

    def __init__(self, text: Pairs, gold: PathLike | list[Gold]) -> None:
        name, encoding = (str(text), text.encoding) if isinstance(text, Files) else ("the dev text", "utf-8")
        pairs = list(read_pairs(text))
        self.text = Corpus(pairs)
        self.text.name = name
        gold_name = "the dev gold" if isinstance(gold, list) else display_name(gold)
        self.gold = gold if isinstance(gold, list) else read_gold(gold, encoding=encoding)
        if len(self.gold) != len(pairs):
            raise VaealignError(
                f"{gold_name} has gold for {len(self.gold)} lines but {name} has {len(pairs)}"
            )
        lengths = token_counts(pairs)
        check_range(enumerate((pair.possible for pair in self.gold), 1), lengths, f"{gold_name}, pair")

    def error_rate(self, aligner: Aligner, direction: str) -> float:
        return metrics.score(
            aligner.stream(self.text, Decoding(direction=direction), swap=False), self.gold
        ).aer


@dataclass
class Monitor:
    aligner: Aligner  # of the model in training
    dev: DevSet | None
    write: Callable[[Record], None] | None

    def __call__(self, record: Record, checking: bool) -> None:
        notes = []
        if "reconstruction_accuracy" in record["forward"]:
            source, target = (
                record[direction]["reconstruction_accuracy"] for direction in ("forward", "reverse")
            )
            notes.append(f"reconstruction accuracy {source:.1%} source, {target:.1%} target")
        if checking and self.dev:
            for direction in ("both", "forward", "reverse"):
                record.get(direction, record)["dev_aer"] = self.dev.error_rate(self.aligner, direction)
            notes.append(f"dev AER {record['dev_aer']:.2%}")
        if notes:
            log.info("step %s: %s", f"{record['step']:,}", "; ".join(notes))
        if self.write:
            self.write(record)

"""Scoring files against gold, a stretch of lines at a time, so that memory stays constant."""

import heapq
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

from vaealign import metrics
from vaealign.errors import VaealignError
from vaealign.formats.alignments import over_text
from vaealign.formats.bitext import token_counts
from vaealign.formats.jsonl import TextLinks
from vaealign.links import Gold, Link, check_range, fit_better_swapped

_STRETCH = 1000
Row = tuple[Gold, dict[str, tuple[int, Any]]]  # each input's numbered line, by its role


class Input(NamedTuple):
    name: str
    lines: Iterable[Any]


def beside_gold(gold: Input, inputs: dict[str, Input], which: str | None) -> Iterator[Row]:
    """Yield each gold pair with its line of every input.

    `which` says if the gold is for the "first" or the "last" lines of longer inputs.
    """
    pairs, count, pair = iter(gold.lines), 0, None
    lines: dict[str, Iterator[Any]] = {role: enumerate(each.lines, 1) for role, each in inputs.items()}
    if which == "last":
        pairs = iter(kept := list(pairs))
        lines = {role: iter(deque(each, len(kept))) for role, each in lines.items()}

    def mismatch(role: str, pairs: int, found: int, hint: str = "") -> VaealignError:
        name = inputs[role].name
        return VaealignError(f"{gold.name} has gold for {pairs} lines but {name} has {found}{hint}")

    row: dict[str, tuple[int, Any]] = dict.fromkeys(lines, (0, None))
    for count, pair in enumerate(pairs, 1):
        row = {role: next(each, (0, None)) for role, each in lines.items()}
        if ended := [role for role, (number, _) in row.items() if not number]:
            raise mismatch(ended[0], count + sum(1 for _ in pairs), count - 1)
        yield pair, row
    for role, rest in lines.items():
        # Read to the end, so that a program that feeds the pipe does not see it close.
        if (found := row[role][0] + sum(1 for _ in rest)) > count:
            if not which:
                raise mismatch(role, count, found, "; pass --first or --last to say which are meant")
            if pair and not pair.possible:
                raise VaealignError(
                    f"{gold.name}, line {count}: a blank last line could be a pair or a stray; "
                    f"remove it, or cut {inputs[role].name} to the gold's lines"
                )


def check_gold_order(
    found: Iterable[Iterable[Link]], gold: list[Gold], name: str, gold_name: str, remedy: str | None = None
) -> None:
    if fit_better_swapped(zip(map(set, found), (pair.possible for pair in gold))):
        remedy = remedy or "pass --swap if the gold has the target first, or --no-swap if it has not"
        raise VaealignError(f"{name} fits {gold_name} far better with the gold's sides exchanged; {remedy}")


class Mistakes(NamedTuple):
    aer: float
    wrong: int  # links that are not even possible
    missed: int  # sure links
    line: int
    text: tuple[str, str] | None


@dataclass
class Evaluation:
    """The inputs' roles are "links", and any of "reverse", "other" (an output to compare) and "text"."""

    worst_wanted: int = 0
    sampling: bool = False
    scores: dict[str, metrics.Score] = field(default_factory=dict)  # by role; "agreed" is links & reverse
    unaligned: metrics.Unaligned | None = None
    worst: list[Mistakes] = field(default_factory=list)
    tallies: Counter[tuple[int, ...]] = field(default_factory=Counter)  # for the bootstrap

    def run(self, gold: Input, inputs: dict[str, Input], which: str | None, check_swap: bool) -> None:
        rows, done = beside_gold(gold, inputs, which), 0
        for stretch in batched(rows, _STRETCH):
            for pair, row in stretch:
                _fit_spans(pair, row, inputs)
            pairs = [pair for pair, _ in stretch]
            numbered = {role: [row[role] for _, row in stretch] for role in inputs}
            found = {role: [line for _, line in lines] for role, lines in numbered.items()}
            text = found.pop("text", None)
            for role in found if check_swap and not done else ():
                check_gold_order(found[role], pairs, inputs[role].name, gold.name)
            if text:
                lengths = token_counts(text)
                for role in found:
                    check_range(numbered[role], lengths, f"{inputs[role].name}, line")
                possible = enumerate((pair.possible for pair in pairs), done + 1)
                check_range(possible, lengths, f"{gold.name}, pair")
                words = metrics.unaligned(found["links"], pairs, lengths)
                self.unaligned = metrics.added(self.unaligned, words)
            if "reverse" in found:
                found["agreed"] = list(map(set.intersection, found["links"], found["reverse"]))
            for role, links in found.items():
                self.scores[role] = metrics.added(self.scores.get(role), metrics.score(links, pairs))
            if self.sampling or self.worst_wanted:
                self._add_pairs(stretch)
            done += len(stretch)

    def _add_pairs(self, stretch: Sequence[Row]) -> None:
        for gold, row in stretch:
            scores = [metrics.score_pair(row[role][1], gold) for role in ("links", "other") if role in row]
            if self.sampling:
                self.tallies[tuple(count for score in scores for count in score.tally)] += 1
            wrong, missed = scores[0].found - scores[0].possible_found, scores[0].sure - scores[0].sure_found
            if wrong or missed:
                text = row["text"][1] if "text" in row else None
                self.worst.append(Mistakes(scores[0].aer, wrong, missed, row["links"][0], text))
        self.worst = heapq.nlargest(self.worst_wanted, self.worst, lambda p: (p.aer, p.wrong + p.missed))


def _fit_spans(gold: Gold, row: dict[str, tuple[int, Any]], inputs: dict[str, Input]) -> None:
    """Carry any links between characters over to the tokens of the text, which must be the gold's."""
    for role, (number, links) in row.items():
        if isinstance(links, TextLinks):
            place = f"{inputs[role].name}, line {number}"
            if "text" in row:
                row[role] = number, over_text(links, row["text"][1], place)
            elif any(i >= links.lengths[0] or j >= links.lengths[1] for i, j in gold.possible):
                raise VaealignError(f"{place}: the gold counts other tokens; name its text with -s and -t")

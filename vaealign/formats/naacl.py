"""NAACL gold: one link a row, `sentence source target [S|P] [confidence]`, 1-based, where 0 is NULL."""

import re
from collections import defaultdict
from collections.abc import Iterable

from vaealign.errors import VaealignError
from vaealign.formats.text import split_tokens
from vaealign.links import Gold

_ROW = re.compile(
    r"([0-9]{1,18}) ([0-9]{1,9}) ([0-9]{1,9})(?: ([SP]))?(?: [0-9.]+(?:e-?[0-9]+)?)?", re.IGNORECASE
)


def _match(line: str) -> re.Match[str] | None:
    return _ROW.fullmatch(" ".join(split_tokens(line)))


def is_naacl(line: str) -> bool:
    return _match(line) is not None


def parse_naacl(lines: Iterable[str], name: str) -> list[Gold]:
    """0-based links for each distinct sentence id, in the order of the ids."""
    sentences: defaultdict[int, Gold] = defaultdict(lambda: Gold(set(), set()))
    for number, line in enumerate(lines, 1):
        if row := _match(line):
            gold, link = sentences[int(row[1])], (int(row[2]) - 1, int(row[3]) - 1)
            if min(link) >= 0:
                gold.possible.add(link)
                if row[4] not in ("P", "p"):
                    gold.sure.add(link)
        elif split_tokens(line):
            raise VaealignError(f"{name}, line {number}: not a NAACL row, 'sentence i j [S|P] [confidence]'")
    return [sentences[sentence] for sentence in sorted(sentences)]

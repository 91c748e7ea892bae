"""Writing results in any format."""

from collections.abc import Iterable
from itertools import count, repeat
from typing import TextIO

from vaealign.formats import giza, json_blocks, naacl, pharaoh
from vaealign.formats.blocks import AlignedBlock

_BY_PAIR = {"giza": giza.format_giza, "naacl": naacl.format_naacl}
_BY_BLOCK = {
    "pharaoh": lambda block: pharaoh.format_block(block.link_block()),
    "jsonl": json_blocks.format_jsonl,
    "spans": json_blocks.format_spans,
}


def write_blocks(
    blocks: Iterable[AlignedBlock], stream: TextIO, kind: str, direction: str, flush: bool = False
) -> None:
    numbers = count(1)
    for block in blocks:
        if kind in _BY_PAIR:
            stream.writelines(map(_BY_PAIR[kind], block.details(), numbers, repeat(direction)))
        else:
            stream.write(_BY_BLOCK[kind](block))
        if flush:
            stream.flush()

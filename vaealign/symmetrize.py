"""The classic heuristics that combine two directional alignments.

Moses and fast_align's atools visit links in different orders, and so accept different ones. Both start
from the intersection, and call a word free while it has no accepted link.

The kernel keeps a link in one integer: the index that the order sorts by, the other index, and four flags.
"""

from typing import Any

from vaealign.links import INDEX_BITS, INDEX_MASK, Link, LinkBlock, Links, integers
from vaealign.runtime.lazy import LazyKernel
from vaealign.settings import DEFAULT_HEURISTIC, HEURISTICS, ORDERS, check_choice

_FORWARD, _REVERSE, _BOTH, _ACCEPTED, _UNVISITED = 1, 2, 3, 4, 8
_FLAG_BITS = 4
_ROW = 1 << INDEX_BITS
# To a link's neighbours, in Moses's order, where a row is a target word. The corners come last.
_STEPS = (-_ROW, -1, _ROW, 1, -_ROW - 1, -_ROW + 1, _ROW - 1, _ROW + 1)

# The direction whose links are all accepted, how many neighbours to try, and how many free words a final
# link needs. Moses's srctotgt gives each source word at most one link.
_RULES = {
    "intersection": (0, 0, 0),
    "intersect": (0, 0, 0),
    "union": (_BOTH, 0, 0),
    "forward": (_FORWARD, 0, 0),
    "tgttosrc": (_FORWARD, 0, 0),
    "reverse": (_REVERSE, 0, 0),
    "srctotgt": (_REVERSE, 0, 0),
    "grow": (0, 4, 0),
    "grow-diag": (0, 8, 0),
    "grow-diag-final": (0, 8, 1),
    "grow-diag-final-and": (0, 8, 2),
}


def symmetrize(
    forward: set[Link], reverse: set[Link], heuristic: str = DEFAULT_HEURISTIC, order: str = ORDERS[0]
) -> Links:
    """Return one pair's links, sorted. Both inputs hold (source, target) links."""
    return next(symmetrize_block(LinkBlock.of(forward), LinkBlock.of(reverse), heuristic, order).lines())


def symmetrize_block(
    forward: LinkBlock, reverse: LinkBlock, heuristic: str, order: str, swap: bool = False
) -> LinkBlock:
    """Combine each pair's links, and sort them. With `swap`, the reverse ones have the target first."""
    check_choice("--heuristic", heuristic, HEURISTICS)
    check_choice("--order", order, ORDERS)
    width, rule = max(forward.width, reverse.width), _RULES[heuristic]
    codes, ends = integers(forward.size + reverse.size), integers(len(forward.ends))
    by_target = order == "moses" and rule[1] > 0
    _combine(codes, ends, forward[:2], reverse[:2], rule, by_target, swap, bytearray(width))
    return LinkBlock(codes, ends, width)


def _combine_pairs(
    links: Any, ends: Any, forward: Any, reverse: Any, rule: Any, by_target: bool, swap: bool, taken: Any
) -> None:
    """Fill `links` and `ends`. `taken` has a bit for each side's word, which is set unless it is free."""
    (whole, neighbours, needed), begin = rule, 0
    for pair in range(len(ends)):
        end = _gather(forward, reverse, pair, by_target, swap, links, begin)
        for at in range(begin, end):
            if links[at] & whole or links[at] & _BOTH == _BOTH:
                _accept(links, at, taken)
        if by_target:
            _grow_like_moses(links, begin, end, neighbours, taken)
        elif neighbours:
            _grow_like_atools(links, begin, end, neighbours, taken)
        for direction in range(_FORWARD, _BOTH if needed else 0):
            for at in range(begin, end):
                if links[at] & direction and _free_words(links[at], taken) >= needed:
                    _accept(links, at, taken)
        size = begin
        for at in range(begin, end):
            if links[at] & _ACCEPTED:
                code = links[at] >> _FLAG_BITS
                taken[code >> INDEX_BITS] = taken[code & INDEX_MASK] = 0
                links[size] = _turned(code, by_target)
                size += 1
        _sort(links, begin, size)
        begin = ends[pair] = size


def _gather(
    forward: Any, reverse: Any, pair: int, by_target: bool, swap: bool, links: Any, begin: int
) -> int:
    """Write the union of a pair's links, sorted and flagged by direction, and return where it ends."""
    (onward, onward_ends), (back, back_ends) = forward, reverse
    one, other = (onward_ends[pair - 1], back_ends[pair - 1]) if pair else (0, 0)
    end = begin + onward_ends[pair] - one + back_ends[pair] - other
    for at in range(begin, end):  # merged, which leaves the sort little to do
        if other == back_ends[pair] or (one < onward_ends[pair] and onward[one] <= back[other]):
            links[at] = _turned(onward[one], by_target) << _FLAG_BITS | _FORWARD
            one += 1
        else:
            links[at] = _turned(back[other], by_target != swap) << _FLAG_BITS | _REVERSE
            other += 1
    _sort(links, begin, end)
    size = begin
    for at in range(begin, end):
        if size > begin and links[at] >> _FLAG_BITS == links[size - 1] >> _FLAG_BITS:
            links[size - 1] |= links[at]
        else:
            links[size] = links[at]
            size += 1
    return size


def _grow_like_moses(links: Any, begin: int, end: int, neighbours: int, taken: Any) -> None:
    """Scan the accepted links and try their neighbours, until none is added.

    Words never become free again, so a link need be visited only once, and only if it is beside a free word.
    """
    growing = False
    for at in range(begin, end):
        for step in range(neighbours if _free_words(links[at], taken) else 0):
            other = _neighbour(links, begin, end, at, step)
            if other >= 0 and links[other] & _ACCEPTED:
                links[other] |= _UNVISITED
                growing = True
    while growing:
        growing = False
        for at in range(begin, end):
            if links[at] & _UNVISITED:
                links[at] ^= _UNVISITED
                for step in range(neighbours):
                    other = _neighbour(links, begin, end, at, step)
                    if other >= 0 and _free_words(links[other], taken):
                        _accept(links, other, taken)
                        links[other] |= _UNVISITED
                        growing = True


def _grow_like_atools(links: Any, begin: int, end: int, neighbours: int, taken: Any) -> None:
    """Scan the links with a free word for one with an accepted neighbour, until none is added."""
    growing = True
    while growing:
        growing = False
        for at in range(begin, end):
            for step in range(neighbours if _free_words(links[at], taken) else 0):
                other = _neighbour(links, begin, end, at, step)
                if other >= 0 and links[other] & _ACCEPTED:
                    _accept(links, at, taken)
                    growing = True
                    break


def _neighbour(links: Any, begin: int, end: int, at: int, step: int) -> int:
    """Return the place of a link's neighbour, or -1 if there is none."""
    wanted, way = (links[at] >> _FLAG_BITS) + _STEPS[step], 1 if _STEPS[step] > 0 else -1
    while begin <= at + way < end and (wanted - (links[at] >> _FLAG_BITS)) * way > 0:
        at += way
    return at if links[at] >> _FLAG_BITS == wanted else -1


def _free_words(link: int, taken: Any) -> int:
    row, column = link >> _FLAG_BITS + INDEX_BITS, link >> _FLAG_BITS & INDEX_MASK
    return int(2 - (taken[row] & 1) - (taken[column] >> 1))


def _accept(links: Any, at: int, taken: Any) -> None:
    links[at] |= _ACCEPTED
    taken[links[at] >> _FLAG_BITS + INDEX_BITS] |= 1
    taken[links[at] >> _FLAG_BITS & INDEX_MASK] |= 2


def _turned(code: int, turn: bool) -> int:
    return (code & INDEX_MASK) << INDEX_BITS | code >> INDEX_BITS if turn else code


def _sort(values: Any, begin: int, end: int) -> None:
    """Shell's sort, which for a sentence's few and nearly sorted links is one quick pass of insertion."""
    gap = 1
    while 100 * gap < end - begin:
        gap = 3 * gap + 1
    while gap:
        for at in range(begin + gap, end):
            value, place = values[at], at
            while place - gap >= begin and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


_GROWTH = _grow_like_moses, _grow_like_atools, _neighbour, _free_words, _accept
_combine = LazyKernel(_combine_pairs, 100_000, _gather, _turned, _sort, *_GROWTH)

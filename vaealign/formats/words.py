"""Cutting text into the model's words, and finding which of the user's tokens each word overlaps."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, pairwise
from typing import Any

from vaealign.formats.text import split_tokens
from vaealign.links import Span

_PAIRS_CHECKED = 1000
_LINES_AT_ONCE, _TOKENS_REMEMBERED = 2048, 100_000
_APOSTROPHE = re.compile("['\u2019]")
# Chinese, Japanese, Thai, Lao, Khmer and Burmese. ICU's dictionaries find their words.
_SPACELESS = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{lb=SA}\u30fc\uff70\uff9e\uff9f]&&\w]"
_RUN = rf"{_SPACELESS}[{_SPACELESS}\p{{M}}\p{{DI}}]*"
# Segmenters differ on long Han compounds and on these function words, so both are cut short.
_FUNCTION = "[的了是在不也都和一这那有为对将于]"
_HAN_BREAK = rf"{_FUNCTION} | [\p{{Han}}--{_FUNCTION}]{{2}} (?=\p{{Han}})"
_WORD = r"""
    \t                                                        # between two tokens
  | (?i: https?:// | ftps?:// | www\. ) [^\s<>"]* [\w/=]      # a URL
  | \w [\w.+-]{0,63} @ [\w-]{1,63} (?: \. [\w-]{1,63} )+      # an e-mail address
  | (?: \w{1,63} \. ){1,4} [A-Za-z]{2,6} / [^\s<>"]* [\w/=]   # a URL with no scheme
  | (?: \w{1,32}+ [-/:.] ){1,8} (?= \w{0,32} \d ) \w++ (?! [.,]\d ) (?: \.[a-z]{2,4}\b )?    # AB-12, 10:30
  | \$? \{\{? [\w.:$-]{0,64} \}\}?                            # {0}, {{name}}, ${name}
  | % [A-Za-z]\w{0,32} % | \w{1,63}+ (?: \. [a-z]{2,4} )++ \b  # %NAME%, and a file or a domain
  | % (?: \d+\$ | \(\w+\) )? [-+\#]? \d* (?: \.\d+ )? l{0,2} [sdifux@] (?![A-Za-z0-9_])   # %s, %1$s
  | </? [A-Za-z][\w:.-]{0,64} /?>                             # <x1/>
  | @[-,./]@                                                  # Moses's mark of a split
  | \u2581? (?: [\w--\p{DI}] | &\#?\w{1,32}; )                # a word, with any entities and subword marks,
    (?: [\w\p{DI}] | &\#?\w{1,32};                            # or a number, with its separators
      | (?<=\d) [.,\u066b\u066c] (?=\d) | (?<=\d) ['\xa0\u202f] (?=\d{3}) )* (?:@@)?
  | \.+ | -+ | =+ | \*+ | `+ | '' | \p{RI}{2}                 # a run of one mark, or a flag
  | (?! [\s\p{DI}\ufdd0-\ufdd2] | (?<=\p{L})['\u2019] | ['\u2019]\p{L} ) \X    # any other mark, or an emoji
"""


@cache
def _patterns() -> list[Any]:
    import regex  # not at start-up, which most commands that read no text would feel

    return [regex.compile(each, regex.V1 | regex.VERBOSE) for each in (f"({_RUN})", _HAN_BREAK, _WORD)]


def cut_tokens(tokens: Sequence[str]) -> list[str]:
    """Put a space between the words of each token. A token that has no word, such as U+3000, stays whole.

    Spaces, invisible marks and an apostrophe that touches a letter only separate words.
    """
    run, han_break, word = _patterns()
    parts = run.split("\t".join(tokens))
    if len(parts) > 1:
        from icu4py.breakers import WordBreaker

        broken = " ".join(WordBreaker("\t".join(parts[1::2]), ""))
        parts[1::2] = han_break.sub(r" \g<0> ", broken).split("\t")
    found = " ".join(word.findall(" ".join(parts))).split("\t")
    return [words.strip(" ") or token for words, token in zip(found, tokens)]


def words_of(line: str, cut: bool = True) -> list[str]:
    """Return the model's words. Without `cut`, as in models up to format 4, they are the tokens."""
    return next(words_of_each([line], cut))


def words_of_each(lines: Iterable[str], cut: bool = True, apostrophes: bool = False) -> Iterator[list[str]]:
    """Yield the words of each line. This reads ahead, so as to cut each distinct token only once."""
    tokenised, words = map(split_tokens, lines), dict[str, list[str]]()
    while cut and (block := list(islice(tokenised, _LINES_AT_ONCE))):
        if len(words) > _TOKENS_REMEMBERED:
            words.clear()
        new = list(set(chain.from_iterable(block)).difference(words))
        words.update(zip(new, map(split_tokens, cut_tokens(new))))
        for token in filter(_APOSTROPHE.search, new if apostrophes else ()):
            _restore_apostrophes(words[token], token)
        yield from (list(chain.from_iterable(map(words.__getitem__, tokens))) for tokens in block)
    yield from tokenised


def _restore_apostrophes(words: list[str], token: str) -> None:
    """Give an apostrophe between two words to the shorter, as in "l'église" and "John's"."""
    for at, (before, after) in enumerate(pairwise(locate(words, token))):
        if _APOSTROPHE.fullmatch(mark := token[before[1] : after[0]]):
            if before[1] - before[0] <= after[1] - after[0]:
                words[at] += mark
            else:
                words[at + 1] = mark + words[at + 1]


def join_words(words: Sequence[str]) -> str:
    """Write words as a phrase, with no space at a hyphen or an apostrophe, or in a script that has none."""
    text = " ".join(words)
    return (
        text
        if text.isascii() and "-" not in text and "'" not in text
        else str(_needless_space().sub("", text))
    )


@cache
def _needless_space() -> Any:
    import regex

    letter = rf"[{_SPACELESS}\p{{M}}]"
    at_marks = r"(?<=\w) (?=- \w|['\u2019]\w)|(?<=\w -|\w['\u2019]) (?=\w)"
    return regex.compile(rf"(?<={letter}) (?={_SPACELESS})|{at_marks}", regex.V1)


def locate(parts: Sequence[str], text: str) -> list[Span]:
    """Find the characters of a text's words or tokens, which are in order."""
    spans, end = [], 0
    for part in parts:
        start = text.index(part, end)
        spans.append((start, end := start + len(part)))
    return spans


def is_punctuation(word: str) -> bool:
    return not any(map(str.isalnum, word))


def overlaps(text: str, words: Sequence[Span], tokens: Sequence[Span]) -> list[Span]:
    """Give each word the range of tokens that share a character with it. The tokens are in order.

    Punctuation gets only tokens that are all punctuation, so that a token's links follow its words.
    """
    starts, ends, ranges = [start for start, _ in tokens], [end for _, end in tokens], []
    for start, end in words:
        shared: Sequence[int] = range(bisect_right(ends, start), bisect_left(starts, end))
        if is_punctuation(text[start:end]):
            shared = [token for token in shared if is_punctuation(text[slice(*tokens[token])])]
        ranges.append((shared[0], shared[-1] + 1) if shared else (0, 0))
    return ranges


def is_raw(pairs: Iterable[tuple[str, str]]) -> bool:
    """Say whether a side is not tokenised: most of its punctuation is attached, or it lacks spaces."""
    for lines in zip(*islice(pairs, _PAIRS_CHECKED)):
        tokens = split_tokens(text := " ".join(lines))
        marked = [token for token in tokens if token[-1] in ",.!?;:\u060c\u061f\u0964\u3001\u3002\uff0c"]
        if len(marked) > 2 * sum(map(is_punctuation, marked)) or len(words_of(text)) > 1.5 * len(tokens):
            return True
    return False

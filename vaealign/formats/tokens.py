"""Lists of tokens as lines of text. A listed token keeps its index even if it is empty or holds a space."""

from collections.abc import Iterable

from vaealign.formats.text import split_tokens

# Unicode keeps these noncharacters for a program's own use.
HIDDEN_SPACE, _TAB, _EMPTY = "\ufdd0", "\ufdd1", "\ufdd2"


def join_tokens(tokens: Iterable[str]) -> str:
    return " ".join(str.replace(token, " ", HIDDEN_SPACE).replace("\t", _TAB) or _EMPTY for token in tokens)


def tokens_of(line: str) -> list[str]:
    """Split a line into its tokens, which undoes `join_tokens`."""
    tokens = split_tokens(line)
    if HIDDEN_SPACE in line or _TAB in line or _EMPTY in line:
        return [token.replace(HIDDEN_SPACE, " ").replace(_TAB, "\t").replace(_EMPTY, "") for token in tokens]
    return tokens


def is_plain(line: str) -> bool:
    """Say whether a line that has no space at either end is just its tokens, with one space between them."""
    odd = "  " in line or "\t" in line or HIDDEN_SPACE in line or _TAB in line or _EMPTY in line
    return bool(line) and not odd


def as_text(line: str) -> str:
    """Put no-break spaces for what `join_tokens` has hidden, which leaves the tokens as many."""
    return line.replace(HIDDEN_SPACE, "\u00a0").replace(_TAB, "\u00a0").replace(_EMPTY, "\u00a0")

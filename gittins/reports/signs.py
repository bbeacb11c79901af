"""What the text of a row says about whether it is a total."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from gittins.reports.cells import BLANKS
from gittins.reports.vocabulary import ALL_WORDS, TOTAL_SCOPES, TOTAL_WORDS, key

_PREFIX = re.compile(r"([^\d:：]{1,40}?)\s?(?::(?![\d/])|：| [–-] |(?<=^total)[–-])\s*(.*)", re.IGNORECASE | re.DOTALL)
_PLATFORM_SCOPE = re.compile(r"all (but removed|enabled) .*|ads in .*", re.IGNORECASE)
_RESULTS = re.compile(r"(total of|results from) [\d,]+ (results?|ads?|ad sets?|campaigns?)", re.IGNORECASE)
_QUALIFIED = re.compile(r"(grand |sub)?totals? (for|of|all) |.* (sub)?total$", re.IGNORECASE)


class Sign(IntEnum):
    """How strongly a row's text suggests a total."""

    NONE = 0
    WEAK = 1  # "All", or a qualified total outside the name: an ad unless it adds up
    QUALIFIED = 2  # "Total: 50% off", "Colgate Total": its figures and its place decide
    BARE = 3  # "Total", or no name: never an ad
    CERTAIN = 4  # "Total: Account", or "Total" beside no name


class Shape(NamedTuple):
    """A row, apart from its figures."""

    sign: Sign
    caption: str  # the cell with the strongest sign; failing that one with a prefix; failing that the name
    prefix: str  # what the caption has before a colon, as "Gesamt" in "Gesamt: Konto"
    filled: int  # a bit for each cell of text that is filled


def shape_of(name: tuple[str, ...], others: tuple[str, ...]) -> Shape:
    """The shape of a row with these parts to its name, and these other cells of text."""
    sign, caption, prefix, filled = Sign.NONE, " / ".join(name), "", int(bool(name))
    for at, cell in enumerate(name + others):
        if (text := cell.strip()) in BLANKS:
            continue
        own, start = _read_cell(text)
        if at >= len(name):
            filled |= 2 << (at - len(name))
            if not name:
                own = Sign.CERTAIN if own > Sign.WEAK else own
            elif own is Sign.QUALIFIED:
                own = Sign.WEAK
        if (own, bool(start)) > (sign, bool(prefix)):
            sign, caption, prefix = own, text, start
    return Shape(sign if name else max(sign, Sign.BARE), caption, prefix, filled)


@lru_cache(maxsize=1 << 16)
def _read_cell(text: str) -> tuple[Sign, str]:
    """The sign and the prefix."""
    match = _PREFIX.fullmatch(text)
    prefix, rest = match.groups() if match else ("", "")
    if key(text) in TOTAL_WORDS:
        return Sign.BARE, prefix
    if key(prefix) in TOTAL_WORDS:
        return Sign.CERTAIN if key(rest) in TOTAL_SCOPES or _PLATFORM_SCOPE.fullmatch(rest) else Sign.QUALIFIED, prefix
    if _RESULTS.fullmatch(text):
        return Sign.CERTAIN, ""
    if _QUALIFIED.match(text) or key(text.partition("(")[0]) in TOTAL_WORDS:
        return Sign.QUALIFIED, ""
    return Sign.WEAK if key(text) in ALL_WORDS else Sign.NONE, prefix if ":" in text or "：" in text else ""

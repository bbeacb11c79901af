"""Looks words up in vocabulary.toml."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from importlib.resources import files


@lru_cache(maxsize=1 << 12)
def key(text: str) -> str:
    """Text without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold().replace("%", "percent"))


_WORDS = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_HEADINGS: dict[str, tuple[str, str]] = {
    key(heading): (kind, language)
    for language, kinds in _WORDS["headings"].items()
    for kind, headings in kinds.items()
    for heading in headings
}
CURRENCIES = frozenset(_WORDS["currencies"])
MONTHS = {key(name): number for number, names in enumerate(_WORDS["months"], 1) for name in names}
TOTAL_WORDS, ALL_WORDS, TOTAL_SCOPES = (
    frozenset(map(key, _WORDS["totals"][part])) for part in ("words", "all", "scopes")
)


def kind_of(heading: str) -> str:
    """The kind of column that a heading names, such as "clicks", or "" for an unknown heading."""
    return _HEADINGS.get(re.sub(r"\d+", "1", key(heading)), ("", ""))[0]


def implies_decimal_comma(heading: str) -> bool:
    """Whether the heading is in a language that writes a thousand as 1.000."""
    return _HEADINGS.get(key(heading), ("", ""))[1] in _WORDS["decimal_comma_languages"]

"""The text form of categories, which Spark and `sparkenc.local` must compute identically."""

import unicodedata
from collections.abc import Collection

# The text that `HashingEncoder` hashes for a null, and between the columns of a cross.
NULL_TEXT = "\x00"
SEPARATOR = "\x1f"
# Java and Python print fractions differently, so a fraction is hashed as a bounded count of millionths.
FRACTION_STEPS = 1_000_000
MAX_FRACTION_STEPS = 2**62

NO_BREAK_SPACES = "\u00a0\u2007\u202f"
# The Unicode property White_Space. `str.strip()` without an argument also removes U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\u1680\u2028\u2029\u205f\u3000" + NO_BREAK_SPACES + "".join(map(chr, range(0x2000, 0x200B)))
)

_TO_PLAIN_SPACES = str.maketrans(dict.fromkeys(NO_BREAK_SPACES, " "))


def normalize_text(text: str, steps: Collection[str]) -> str:
    r"""Return `text` after `steps`, which always apply in the order "nfkc" or "nfc", "lower", "trim".

    >>> normalize_text(" New\u00a0York\t", ["trim", "lower"])
    'new york'
    """
    if "nfkc" in steps:
        text = unicodedata.normalize("NFKC", text)
    elif "nfc" in steps:
        text = unicodedata.normalize("NFC", text)
    if "lower" in steps:
        text = text.lower()
    if "trim" in steps:
        text = text.translate(_TO_PLAIN_SPACES).strip(WHITE_SPACE)
    return text

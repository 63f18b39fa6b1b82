"""Which classes a horizontal flip would turn into something else, as far as their names tell."""

import re

DIRECTIONS = re.compile(
    r"left|right|east|west|clockwise|links|rechts|gauche|droit|izquierd|derech|sinistr|destr[ao]|esquerd|direit"
    r"|лев|прав|[左右왼←→↖↗↘↙↩↪⬅➡<>]|오른"
)
WORDS = {
    *("cw", "ccw", "lh", "rh", "lhs", "rhs", "ltr", "rtl", "ne", "nw", "se", "sw", "letter", "digit"),
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"),
}
NOT_LETTERS = re.compile(r"\b[a-z]-(?=[a-z]{3})")  # t-shirt, x-ray


def is_directional(name: str) -> bool:
    """Whether the class name shows a direction, or is or holds a letter or a digit on its own."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[^\W_]+", NOT_LETTERS.sub("", text))
    # One ideograph is a whole word.
    return bool(DIRECTIONS.search(text)) or any(
        word in WORDS or word.isdigit() or (len(word) == 1 and word < "\u2e80") for word in words
    )

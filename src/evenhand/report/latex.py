"""Any text as LaTeX that prints it and that every engine compiles."""

import re
import unicodedata

from evenhand.report.text import one_line

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_MATHS = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True)),
    "∞": "infty",
    "×": "times",
    "≥": "geq",
    "≤": "leq",
    "≈": "approx",
    "≠": "neq",
    "↑": "uparrow",
    "↓": "downarrow",
    "→": "rightarrow",
    "←": "leftarrow",
}
_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"$\\{name}$" for character, name in _MATHS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's `\\`, these two would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
    # German babel makes a command of it, and the default font prints it as a closing quote.
    '"': r"\texttt{\char34}",
    "\u00a0": "~",
    "−": "$-$",
    "…": r"\ldots{}",
    # The braces keep `?` and `!` from joining with the quote into `¿` and `¡`.
    "“": "{``}",
    "‘": "{`}",
    "”": "''",
    "’": "'",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
# What pdfLaTeX prints with no package: Western and Central European letters, and dashes.
_PRINTS = re.compile("(?![«»ÐÞðþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ])[ -~¡-ž–—†‡•€™]")
_LONG_WORD = re.compile(r"\S{17,}")
_MAY_BREAK = "\x00"
_PIECE = 16


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_character, _with_breaks(text))))


def pieces(text: str) -> list[str]:
    """The parts of a text between which a line may break."""
    return [piece for piece in re.split(f"[ {_MAY_BREAK}]", _with_breaks(text)) if piece]


def _with_breaks(text: str) -> str:
    line = _LONG_WORD.sub(_breakable, unicodedata.normalize("NFC", one_line(text)))
    # An arrow that ends a heading stays with its word.
    return re.sub(r" (?=[↑↓→]\S*$)", "\u00a0", line)


def _breakable(word: re.Match[str]) -> str:
    """A model's name, an address or a checksum would run over the edge of its column."""
    parts = re.split(r"(?<=[-/_:=])", word[0])
    cut = (p[at : at + _PIECE] for p in parts for at in range(0, len(p), _PIECE))
    return _MAY_BREAK.join(cut)


def _character(character: str) -> str:
    if character == _MAY_BREAK:
        return r"\allowbreak{}"
    if character in _SPECIAL:
        return _SPECIAL[character]
    if _PRINTS.match(character):
        return character
    parts = unicodedata.normalize("NFD", character)
    letter, marks = parts[0], parts[1:]
    if marks and letter.isascii() and letter.isalpha() and all(m in _ACCENTS for m in marks):
        for mark in marks:
            letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so there it is spelled out.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\allowbreak\fi{{}}"

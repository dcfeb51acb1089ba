"""Users' text as LaTeX that prints it, under pdfLaTeX wherever its fonts have the characters."""

import re
import unicodedata
from functools import cache

_ASCII = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': "''"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", "-": "-{}"},  # after \\ these would be read as options, and -- as a dash
}
_ONLY_IN_T1 = "«»‹›„‚ÐðÞþĐđŊŋĄąĘęĮįŲų˛"  # LaTeX's default font encoding lacks these
# Each accent's command in text, and for those above a letter in mathematics: only that one can stack on another.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030c": ("v", "check"),
    "\u0323": ("d", None),
    "\u0326": ("textcommabelow", None),
}


def escaped(text: str) -> str:
    quoted = re.sub(r'"([^"]*)"', r"“\1”", text)  # a straight quote would print as a closing one
    return "".join(map(_character, unicodedata.normalize("NFC", quoted)))


def font_check(latex: str) -> list[str]:
    """Lines to put before text with characters that have no command. They tell the reader, and pdfLaTeX, what to do."""
    beyond = [character for character in dict.fromkeys(latex) if not character.isascii()]
    if not beyond:
        return []
    scripts = {unicodedata.name(character, "").partition(" ")[0]: character for character in beyond}
    advice = "Compile with XeLaTeX or LuaLaTeX, and set a font that has them with the package fontspec"
    # pdfLaTeX defines a command u8:... for each character that it knows. The other engines define Umathcode.
    return [
        f"% pdfLaTeX lacks some letters of the labels, such as {' '.join(scripts.values())}.",
        rf"\ifdefined\Umathcode\tracinglostchars=2\else\ifcsname u8:\detokenize{{{beyond[0]}}}\endcsname\else",
        rf"\PackageError{{evenhand}}{{pdfLaTeX lacks some letters of this table. {advice}}}{{}}\fi\fi",
    ]


@cache
def _character(character: str) -> str:
    """A character that has no command is left as it is, for XeLaTeX or LuaLaTeX."""
    if character.isascii():
        return _ASCII.get(character, character)
    from pylatexenc.latexencode import get_builtin_uni2latex_dict

    base, *accents = list(unicodedata.normalize("NFD", character))
    command = get_builtin_uni2latex_dict().get(ord(character))
    if character in _ONLY_IN_T1:
        return rf"{{\fontencoding{{T1}}\selectfont{command}}}"
    if unicodedata.name(character, "").startswith("CYRILLIC"):  # its commands need a package, as the letters do
        return character
    if accents and base.isalpha() and all(accent in _ACCENTS for accent in accents):
        command = _accented(base, accents)
    if command:
        return f"{{{command}}}"
    plain = unicodedata.normalize("NFKC", character)  # such as a narrow space, or a full-width digit
    return escaped(plain) if plain.isascii() else character


def _accented(base: str, accents: list[str]) -> str:
    """A letter with any number of accents, as Vietnamese names have."""
    above = [_ACCENTS[accent] for accent in accents if _ACCENTS[accent][1]]
    below = [_ACCENTS[accent] for accent in accents if not _ACCENTS[accent][1]]
    letter = r"\i" if base == "i" and above else _character(base)
    for stacked, (in_text, in_mathematics) in enumerate(above):
        is_plain = base.isascii() and not stacked
        letter = rf"\{in_text}{{{letter}}}" if is_plain else rf"$\{in_mathematics}{{\mbox{{{letter}}}}}$"
    for in_text, _ in below:
        letter = rf"\{in_text}{{{letter}}}"
    return letter

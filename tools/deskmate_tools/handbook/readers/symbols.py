"""Turns symbol fonts, ligatures and pictures of ticks into ordinary characters."""

import re
import unicodedata

TICK, CROSS, TICKED_BOX, EMPTY_BOX = "✓", "✗", "☒", "☐"

_WINGDINGS = {0xFC: TICK, 0xFB: CROSS, 0xFE: "☑", 0xFD: TICKED_BOX, 0x78: TICKED_BOX}
_WINGDINGS |= dict.fromkeys([0xA8, 0x6F, 0x70, 0x71, 0x72], EMPTY_BOX)
_WINGDINGS_2 = {0x50: TICK, 0x4F: CROSS, 0x52: "☑", 0x51: TICKED_BOX, 0x53: TICKED_BOX, 0x54: TICKED_BOX}
_WINGDINGS_2 |= {0xA3: EMPTY_BOX, 0x2A: EMPTY_BOX}
_SYMBOL = {0xA3: "≤", 0xB3: "≥", 0xB1: "±", 0xB4: "×", 0xAE: "→", 0xD6: TICK, 0xB7: "•", 0xA0: "€"}

# NUL comes from PDFs, for letters that they cannot name.
_INVISIBLE = re.compile("[\0\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_PICTURE_NAMES = {
    CROSS: {"cross", "error", "no", "x", "xmark", "times", "unchecked", "cancel", "false", "not", "excluded"},
    TICK: {"tick", "check", "checkmark", "checked", "yes", "true", "included"},
}
_ICON_WORDS = {"mark", "icon", "green", "red", "white", "heavy", "blue", "small", "circle", "button", "solid", "with"}
_ICON_WORDS |= {"fill", "a", "fa", "fas", "bi", "emoticon", "emoji", "png", "svg", "gif", "jpg"}


def plain(text: str) -> str:
    """Without invisible characters, and with ligatures and Arabic letter shapes as the letters that people type."""
    if text.isascii():
        return text.replace("\0", "")
    text = _INVISIBLE.sub("", text).replace("\u2011", "-").replace("\u2010", "-")
    return _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)


def in_font(character: str, font: str) -> str:
    """What a character looks like in this font. Symbol fonts put pictures in the places of letters."""
    code, name = ord(character), re.sub(r"\W", "", font.lower())
    is_private = 0xF020 <= code <= 0xF0FF
    if character.isspace() or not (is_private or (code < 0x100 and "wingdings" in name)):
        return character
    code &= 0xFF
    if "symbol" in name and "opensymbol" not in name:
        return _SYMBOL.get(code, chr(code) if code < 0x40 else "•")
    return " " if code == 0x20 else (_WINGDINGS_2 if "wingdings2" in name else _WINGDINGS).get(code, "•")


def picture_sign(*names: str | None) -> str:
    """The tick, cross or emoji that a picture stands for, by its description, class or file name. Else nothing."""
    for name in filter(None, names):
        if len(name) <= 2 and unicodedata.category(name[0]) == "So":
            return name
        words = set(re.findall(r"[a-z]+", name.lower())) - _ICON_WORDS
        for sign, known in _PICTURE_NAMES.items():
            if words & known and words <= known | _PICTURE_NAMES[TICK]:  # "Not included" is a cross.
                return sign
    return ""

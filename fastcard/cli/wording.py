"""The library's messages name Python keywords. On the command line they name flags."""

import re

_PHRASES = {
    "header=False": "--no-header",
    "check_ranges=False": "--no-range-check",
    "weight=False": "--no-weight",
    "specials= or --special": "--special",
    " (text= for read)": "",
    "selection=fc.Selection(leakage=False)": "selection.leakage = false in a spec",
    "fc.fit gives": "A fit without segments gives",
}
_FLAGS = {"header": "--header-row", "by": "--segment-by"} | {
    keyword: f"--{keyword.replace('_', '-')}"
    for keywords in (
        "bad good weight time as_of features exclude keep categorical period",
        "separator encoding decimal date_order sheet pivot",
    )
    for keyword in keywords.split()
}
_PARTS = re.compile(
    r"""(?<!\w)(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""  # what is quoted is the user's, and stays
    r"|\bby=\{(?P<column>.+?): fc\.Manual\(cuts=\[\.\.\.\]\)\}"
    rf"|(?:(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})"
    rf"|(?<![^\s(])(?P<keyword>{'|'.join(_FLAGS)})=(?P<valued>(?=['\d]))?)"
    r"(?: \(--[a-z-]+(?: on the command line)?\))?"
)


def as_flags(message: str) -> str:
    return _PARTS.sub(_flag, message)


def _flag(found: re.Match[str]) -> str:
    if found["column"]:
        return f"--segment-by {found['column']}=10,20"
    if found["keyword"]:
        return _FLAGS[found["keyword"]] + " " * (found["valued"] is not None)
    return _PHRASES[found["phrase"]] if found["phrase"] else found[0]

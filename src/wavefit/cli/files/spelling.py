"""How numbers, dates and gaps are spelled. These patterns serve both Python's and Polars' regex engines."""

import unicodedata

SPREADSHEET_ERRORS = (
    *("#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!", "#error!"),
    *("#nv", "#wert!", "#zahl!", "#valeur!"),
)
#: Gaps in any column, in lower case.
GAPS = ("", "na", "n/a", "nan", "null", "<na>", "nat", *SPREADSHEET_ERRORS)
#: Gaps among numbers or dates. In a column of text these may well be labels.
NUMBER_GAPS = (
    *GAPS,
    "none",
    "missing",
    "n.a.",
    "-nan",
    "\\n",
    "-",
    "--",
    "---",
    "\u2013",
    "\u2014",
    ".",
    "?",
)


def _number(decimal: str, thousands: str) -> str:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019\u00a0\u202f]\d{{3}})+|\d+"
    return rf"[-+\u2212]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eEdD][-+]?\d+)?"


#: A number, by its decimal mark.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
CURRENCY = "[$€£¥]"

MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"
DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}[-/]\d\d|\d\d?/\d{4}"
    rf"|(?:\d\d?[- /]?)?{MONTH}[- /]?\d{{4}}|(?:\d\d?[- /])?{MONTH}[- /]\d\d|{MONTH} +\d\d?,? \d{{4}}"
    rf"|\d{{4}}[- /]{MONTH}(?:[- /]\d\d?)?"
)
WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]*day)?"
#: A date, perhaps with its time; or both as C and Unix print them, with the year last.
MOMENT = (
    rf"(?P<weekday>{WEEKDAY},? )?(?:(?P<day>{DAY}|(?:18|19|20)\d{{6}})"
    rf"(?:(?P<joint>T|,? )(?P<clock>{CLOCK})(?P<zone> ?(?:{ZONE}))?)?|{MONTH} +\d\d? \d\d:\d\d:\d\d \d{{4}})"
)
#: A time of day or a duration: hours and minutes, or minutes and seconds with a fraction.
ELAPSED = r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?)|([.,]\d+))? ?(?i:([ap])m)?"


def folded(name: str) -> str:
    """A name or label without what typing varies: letter case, spacing and a full stop at the end."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")

"""Finds the periods that an English query names, such as "last week" or "in March"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from bethink_support.topics import topic_of

Period = tuple[date, date]  # the first day, and the day after the last
Span = tuple[float, float]  # from and until, in seconds since 1970

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_NUMBERS = {word: n for n, word in enumerate(_NUMBER_WORDS)} | {"few": 3, "couple of": 2}
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_DAYS_BACK = {"day before yesterday": 2, "yesterday": 1, "last night": 1}
# Without a year, a month may be any of these last years'.
_YEARS_BACK = 10

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_UNIT = r"(?P<unit>day|week|month|year)s?\b"
_COUNT = rf"(?P<count>\d{{1,3}}|an?|{'|'.join(_NUMBERS)})"
_POSSESSIVE = r"(?:['\u2019]s)?\b"
_OF_A_DAY = rf"(?: (?:morning|afternoon|evening|night))?{_POSSESSIVE}"
_WEEKDAY = rf"(?P<name>{'|'.join(_WEEKDAYS)}){_OF_A_DAY}"
# "May" and "March" are also verbs, so a month that stands alone needs a word before it.
_BEFORE = r"(?P<before>in|during|of|from|since|last|this|early|late|mid)[ -]"

# Each of the rules needs one of these, and most queries have none.
_CUE = re.compile(rf"day|night|week|month|year|morning|noon|evening|(?:19|20)\d\d|{_MONTH}")

# After these a date is the edge of what is meant.
_EDGES = ("before ", "after ", "until ", "till ", "than ", "not ", "except ")
_VAGUE = ("few ", "couple of ")
_LONGEST_DAY = 25 * 3600

_QUESTION = re.compile(
    r"\b(?:what|which|anything)(?: \w+)?(?:['\u2019]\w+)?"
    r" (?:did|had|has|have|was|were|went|got|been|\w+ed)\b"
    r"|\b(?:summar\w+|recap|overview)\b"
    r"|^\W*+(?:(?:please|can you) )?(?:list|show)\b(?! it| this| that)"
    r"|^\W*+$"
)
# Of a text whose dates have been blanked.
_RANGE = re.compile(r"\b(?:between {3,}+and|from {3,}+(?:to|through)) {3}")
_WHAT_WAS_DONE = re.compile(r"\W*what (?:did|have) (?:we|i|you) \w+(?: on)?\W*")
# With which one asks about a day's work as a whole.
_ACTIVITY = topic_of(
    "accomplish accomplishment achieve activity afternoon anything built cover day evening event"
    " everything far got happen highlight history learn learned learnt made memory morning note"
    " overview progress recall recap record remind save session store summarise summary talk went"
    " worked wrote"
)


class Dates(NamedTuple):
    # All that it may mean, such as every March of late.
    periods: list[Span]
    # The likeliest period of each date that it asks about.
    named: list[Span]
    # The words that named them, and the other words.
    wording: str
    rest: str


def is_a_day(span: Span) -> bool:
    return span[1] - span[0] <= _LONGEST_DAY


def topic_beside_dates(rest: str) -> frozenset[str]:
    """Empty for what "what did we work on yesterday?" has besides its date."""
    return frozenset() if _WHAT_WAS_DONE.fullmatch(rest) else topic_of(rest) - _ACTIVITY


def asks_what_happened(query: str) -> bool:
    """Whether it is a question about a period and nothing else."""
    rest = text = query.lower()
    for pattern, _ in _RULES:
        rest = pattern.sub(" " * 3, rest)

    rest = _RANGE.sub(" ", rest)
    return rest != text and bool(_QUESTION.search(rest)) and not topic_beside_dates(rest)


def dates_in(query: str, now: datetime) -> Dates:
    """Days begin in this machine's time zone."""
    text = query.lower()
    if not _CUE.search(text):
        return Dates([], [], "", text)

    today = now.astimezone().date()
    found: list[Period] = []
    named: list[Period] = []
    wording: list[str] = []

    for pattern, read in _RULES:
        for match in pattern.finditer(text):
            with suppress(ValueError, OverflowError):  # "30 February" names no period
                periods = list(read(match.groupdict(), today))
                if text.endswith("since ", 0, match.start()) or match[0].startswith("since"):
                    periods = [(periods[0][0], today + timedelta(1))] if periods else []
                found += periods
                wording.append(match[0])
                if not (text.endswith(_EDGES, 0, match.start()) or match[0].startswith(_VAGUE)):
                    named += periods[:1]

            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]

    if len(named) == 2 and _RANGE.search(text):
        found = named = [(min(named)[0], max(named)[1])]
        text = _RANGE.sub(" ", text)

    return Dates(_spans(found), _spans(named), " ".join(wording), text)


def _spans(periods: list[Period]) -> list[Span]:
    return [(_midnight(first), _midnight(end)) for first, end in periods]


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()


def _days(first: date, count: int = 1) -> Period:
    return first, first + timedelta(count)


def _month(year: int, month: int) -> Period:
    return _days(date(year, month, 1), calendar.monthrange(year, month)[1])


def _year(year: int) -> Period:
    return date(year, 1, 1), date(year + 1, 1, 1)


def _count(written: str) -> int:
    return int(written) if written.isdigit() else _NUMBERS.get(written, 1)


def _calendar_date(parts: dict[str, str], today: date) -> Iterator[Period]:
    """The latest first."""
    written = parts["month"]
    month = int(written) if written.isdigit() else _MONTHS.index(written[:3]) + 1
    latest = today.year - (month > today.month)

    if parts.get("year"):
        years = [int(parts["year"])]
    elif parts.get("before") == "this":
        years = [today.year]
    elif parts.get("before") == "last":
        years = [today.year - (month >= today.month)]
    else:
        years = list(range(latest, latest - _YEARS_BACK, -1))

    day = parts.get("day")
    for year in years:
        yield _days(date(year, month, int(day))) if day else _month(year, month)


def _whole_year(parts: dict[str, str], today: date) -> Iterator[Period]:
    yield _year(int(parts["year"]))


def _near_day(parts: dict[str, str], today: date) -> Iterator[Period]:
    yield _days(today - timedelta(_DAYS_BACK.get(parts["name"], 0)))


def _weekday(parts: dict[str, str], today: date) -> Iterator[Period]:
    yield _days(today - timedelta((today.weekday() - _WEEKDAYS.index(parts["name"]) - 1) % 7 + 1))


def _ago(parts: dict[str, str], today: date) -> Iterator[Period]:
    length = _DAYS_IN[parts["unit"]]
    yield _days(today - timedelta(_count(parts["count"]) * length + length // 2), length)


def _up_to_now(parts: dict[str, str], today: date) -> Iterator[Period]:
    length = _count(parts.get("count", "a")) * _DAYS_IN[parts.get("unit") or "week"]
    yield _days(today - timedelta(length), length + 1)


def _this_or_last(parts: dict[str, str], today: date) -> Iterator[Period]:
    back = int(parts["which"] == "last")

    if parts["unit"] == "year":
        yield _year(today.year - back)
    elif parts["unit"] == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        yield _month(year, month + 1)
    else:
        yield _days(today - timedelta(today.weekday() + 7 * back), 7)


# The more exact first: what a rule has matched is hidden from those after it.
_RULES: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], Iterator[Period]]]] = [
    (re.compile(rf"\b{pattern}"), read)
    for pattern, read in [
        (rf"{_YEAR}[/-](?P<month>[01]?\d)[/-](?P<day>[0-3]?\d)(?!\d)", _calendar_date),
        (rf"{_YEAR}-(?P<month>[01]\d)(?!\d)", _calendar_date),
        (rf"{_MONTH} {_DAY},? ?{_YEAR}", _calendar_date),
        (rf"{_DAY}[ -](?:of )?{_MONTH},?[ -]?{_YEAR}", _calendar_date),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar_date),
        (rf"(?:on|since) {_DAY} (?:of )?{_MONTH}", _calendar_date),
        (rf"{_MONTH} (?:the )?{_DAY}", _calendar_date),
        # But not "step 3 may fail".
        (rf"(?!\d+ may \w){_DAY} (?:of )?{_MONTH}", _calendar_date),
        (rf"{_BEFORE}{_MONTH}", _calendar_date),
        (rf"{_BEFORE}{_YEAR}(?![.-]\d)", _whole_year),
        (rf"(?P<name>{'|'.join(_DAYS_BACK)}){_OF_A_DAY}", _near_day),
        (rf"(?P<name>today|tonight|this (?:morning|afternoon|evening)){_POSSESSIVE}", _near_day),
        # In "Friday, 4 September" the weekday adds nothing to the date, now blanked.
        (rf"{_WEEKDAY},? {{3}}", lambda parts, today: iter(())),
        (rf"(?:(?:on|last|since) |(?<!next )(?<!every )){_WEEKDAY}", _weekday),
        (rf"{_COUNT} {_UNIT} ago\b", _ago),
        (rf"(?:last|past) {_COUNT} {_UNIT}", _up_to_now),
        (rf"past {_UNIT}", _up_to_now),
        (r"(?P<which>this|last) (?P<unit>week|month|year)(?:end)?\b", _this_or_last),
    ]
]

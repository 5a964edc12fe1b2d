from datetime import date, datetime

import pytest

from bethink_support.dates import dates_in

# A Thursday.
NOW = datetime(2026, 5, 14, 12).astimezone()


def days(query):
    return [
        " to ".join(str(date.fromtimestamp(moment)) for moment in (start, end - 1))  # noqa: DTZ012
        for start, end in dates_in(query, NOW).periods
    ]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what broke yesterday?", "2026-05-13 to 2026-05-13"),
        ("Last week's outage", "2026-05-04 to 2026-05-10"),
        ("this month", "2026-05-01 to 2026-05-31"),
        ("last year", "2025-01-01 to 2025-12-31"),
        ("on Monday", "2026-05-11 to 2026-05-11"),
        ("last Thursday", "2026-05-07 to 2026-05-07"),
        ("in March", "2026-03-01 to 2026-03-31"),
        ("in October", "2025-10-01 to 2025-10-31"),
        ("since March", "2026-03-01 to 2026-05-14"),
        ("in 2023", "2023-01-01 to 2023-12-31"),
        ("July 2024", "2024-07-01 to 2024-07-31"),
        ("3rd of June, 2024", "2024-06-03 to 2024-06-03"),
        ("Feb 29, 2024", "2024-02-29 to 2024-02-29"),
        ("2025-11-05", "2025-11-05 to 2025-11-05"),
        ("2025/11/5", "2025-11-05 to 2025-11-05"),
        ("the 4th of March", "2026-03-04 to 2026-03-04"),
        ("4-Sep-2025", "2025-09-04 to 2025-09-04"),
        ("3 May", "2026-05-03 to 2026-05-03"),
        ("Monday's outage", "2026-05-11 to 2026-05-11"),
        ("the day before yesterday", "2026-05-12 to 2026-05-12"),
        ("three days ago", "2026-05-11 to 2026-05-11"),
        ("the past 2 weeks", "2026-04-30 to 2026-05-14"),
    ],
)
def test_a_period_is_read(query, first):
    assert days(query)[0] == first


@pytest.mark.parametrize(
    "query",
    [
        "step 3 may fail",
        "next Monday",
        "march the cursor on",
        "port 2024",
        "in 2024.1",
        "30 February 2024",
    ],
)
def test_other_words_and_numbers_name_no_period(query):
    assert days(query) == []


@pytest.mark.parametrize(
    ("query", "count"),
    [("Monday, 4 May 2026", 1), ("before yesterday", 0), ("a few days ago", 0), ("in March", 1)],
)
def test_only_what_is_asked_about_counts_as_named(query, count):
    assert len(dates_in(query, NOW).named) == count

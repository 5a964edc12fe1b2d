"""Measures what a model's cosines mean, as one model's 0.8 is another's 0.2."""

from typing import NamedTuple

from bethink import EmbeddingModel

# None of these prompts has anything to do with any of the memories.
_PROMPTS = (
    "ok go back to the first version",
    "why is this still failing?",
    "can you split that into two smaller functions and rerun everything",
    "make the heading bold",
    "hmm, I expected an empty list there. is the argument passed twice?",
    "write a short summary of what changed for the reviewers",
    "the export button does nothing when the table is empty, please have a look",
    "is there a simpler way to do this without a global?",
    "drop the unused imports in parser.py",
    "I think the second option is better, but keep the old flag working for a release or two",
    "what does this regex match?",
    "sort the results by name",
)
_MEMORIES = (
    "The proxy cuts off any upload after 60 seconds.",
    "All colours come from the theme's CSS variables.",
    "Tax is rounded for each invoice line, and not on the sum.",
    "Staging listens on port 8443",
    "Backups are kept for a week on the data volume, which is why it fills up after an import.",
    "fix: add an index on customers.surname",
    "Reminders are sent in UTC and ignore summer time.",
    "The ARM toolchain is pinned to GCC 12",
    "Never deploy on a Friday",
    "We chose Redis for the queue, as the old broker lost jobs whenever a worker was restarted.",
    "Speed up the thumbnail cache",
    "The payments team owns refunds",
    "Use pnpm, never npm",
    "Tokens expire after 15 minutes. The client must renew them, and retry the request once.",
    "Translations live in locales/, and a nightly job uploads them.",
    "Handle a missing config file on Windows",
    "The integration tests need Docker",
    "Asked: can we log the user's address? Concluded: No, only its hash may be logged.",
    "Licence keys are checked offline",
    "A migration that has been merged must not be edited. Add a new one.",
    "Bump lodash to 4.17.21",
    "The sensor reports in tenths of a degree, so divide by ten before you store a reading.",
    "Feature flags are read once, at start-up",
    "Close the socket when the handshake times out",
)
# Of the first three memories, in Russian, Greek and Hebrew.
_TRANSLATIONS = (
    "Прокси обрывает любую загрузку через минуту.",
    "Όλα τα χρώματα προέρχονται από τις μεταβλητές του θέματος.",
    "המס מעוגל בכל שורה בחשבונית, ולא על הסכום.",
)
_DEVIATIONS_TO_THE_BEST = 2.275
_LEAST_DEVIATION = 0.005


class Calibration(NamedTuple):
    # Of the cosine of a prompt with an unrelated memory.
    mean: float
    deviation: float
    # A model that reads only English gives a high cosine to any two texts in another language.
    is_multilingual: bool


def calibrate(model: EmbeddingModel) -> Calibration:
    import numpy as np  # slow to import, and a process may never search

    prompts = np.array([model.embed_query(prompt).vector for prompt in _PROMPTS])
    texts = np.array([each.vector for each in model.embed([*_MEMORIES, *_TRANSLATIONS])])
    memories, translations = texts[: len(_MEMORIES)], texts[len(_MEMORIES) :]

    cosines = prompts @ memories.T
    nearest = (translations @ memories.T).argmax(axis=1).tolist()
    is_multilingual = nearest == list(range(len(_TRANSLATIONS)))

    # From each prompt's best accident, as it is the tail that the test of relevance must clear.
    deviation = float(cosines.max(axis=1).mean() - cosines.mean()) / _DEVIATIONS_TO_THE_BEST
    return Calibration(float(cosines.mean()), max(deviation, _LEAST_DEVIATION), is_multilingual)

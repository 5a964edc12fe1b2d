"""Orders a thread's sentences so that the first few say the most between them."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence, Set

from bethink_support.agents.conversation import terms_of

# A name, a number, a quoted value or a word in capitals: what nobody could guess.
_LITERAL = re.compile(r"""^\W*[`'"]|\w[_./]\w|\d|[A-Z]{2}""")
_SAID_ONCE = 0.15
_LITERAL_BONUS = 0.6
_ASKED_BONUS = 0.4
# What a term is still worth once it has been said.
_REPEATED = 0.6
# At 1, only the worth of each byte would count, and at 0, only that of the whole sentence.
_BREVITY = 0.9


def term_weights(messages: Sequence[str], asked: Set[str]) -> dict[str, float]:
    """What the talk keeps coming back to is its point, and what comes up once is a digression."""
    counts = Counter(term for message in messages for term in terms_of(message))
    words = {word for message in messages for word in message.split()}
    literals = {term for word in filter(_LITERAL.search, words) for term in terms_of(word)}

    return {
        term: (math.log2(min(count, 4)) or _SAID_ONCE)
        + _LITERAL_BONUS * (term in literals)
        + _ASKED_BONUS * (term in asked)
        for term, count in counts.items()
    }


def by_coverage(
    texts: Sequence[str], priors: Sequence[float], weights: dict[str, float], said: Iterable[str]
) -> list[int]:
    """The indexes of the texts. Each adds the most, for its length, to those before it."""
    left = dict(weights)

    def gain(index: int) -> float:
        added = sum(left.get(term, 0) for term in terms_of(texts[index]))
        return priors[index] * added / math.pow(len(texts[index]) + 40, _BREVITY)

    def cover(text: str) -> None:
        left.update({term: _REPEATED * left.get(term, 0) for term in terms_of(text)})

    for text in said:
        cover(text)

    # A gain can only fall, so the best needs no more than its own worked out again.
    heap, order = sorted((-gain(index), index) for index in range(len(texts))), []
    while heap:
        _, index = heapq.heappop(heap)
        if heap and (now := -gain(index)) > heap[0][0]:
            heapq.heappush(heap, (now, index))
        else:
            order.append(index)
            cover(texts[index])

    return order

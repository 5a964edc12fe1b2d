"""Joins a tokeniser's word pieces, and their vectors, back into words."""

from collections.abc import Sequence

import numpy as np

from bethink.contracts.embedding import Floats

_SPACE_MARKS = "\u2581\u0120"  # SentencePiece and byte-level BPE


def pool_words(pieces: Sequence[str], vectors: Floats) -> tuple[list[str], Floats]:
    marks_starts = any(piece[:1] in _SPACE_MARKS for piece in pieces if piece)
    words: list[str] = []
    starts: list[int] = []

    for index, piece in enumerate(pieces):
        if marks_starts:
            text = piece.lstrip(_SPACE_MARKS)
            continues = text == piece and text.isalnum() and "".join(words[-1:]).isalnum()
        else:
            text = piece.removeprefix("##")
            continues = text != piece

        if continues and words:
            words[-1] += text
        else:
            words.append(text)
            starts.append(index)

    return words, np.add.reduceat(vectors, starts) if words else vectors

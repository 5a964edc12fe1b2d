"""What a text costs in a model's context."""

# About right for English and code. Each model has a tokenizer of its own.
_BYTES_IN_A_TOKEN = 4


def estimated_tokens(size: int) -> int:
    """`size` is in UTF-8 bytes."""
    return round(size / _BYTES_IN_A_TOKEN)

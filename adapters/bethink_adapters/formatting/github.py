"""Lines that GitHub Actions turns into annotations on a pull request."""

_IN_A_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_A_PROPERTY = _IN_A_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(level: str, message: str, **properties: object) -> str:
    """Always one line, so that no text in it can start a workflow command of its own."""
    listed = (f"{key}={str(value).translate(_IN_A_PROPERTY)}" for key, value in properties.items())
    return f"::{level} {','.join(listed)}::{message.translate(_IN_A_MESSAGE)}"

"""The database has a note redacted, which must not scope back into a person's own file."""

from difflib import SequenceMatcher

from bethink import ConflictError


def restore_secrets(content: str, written: str, redacted: str) -> str:
    """The new content, with the file's own lines in place of their redacted forms."""
    if redacted == written:
        return content

    own, stored = written.split("\n"), redacted.split("\n")
    rest, restored = f"\n{content}\n", ""

    for kind, start, end, first, last in SequenceMatcher(None, own, stored, False).get_opcodes():
        if kind == "replace":
            before, found, after = rest.partition("\n" + "\n".join(stored[first:last]) + "\n")

            if found:
                restored, rest = restored + before + "\n" + "\n".join(own[start:end]), f"\n{after}"
            elif "[REDACTED" in content:
                raise ConflictError("that would overwrite a secret in it; edit the file by hand")

    return (restored + rest).strip("\n")

from bethink import Settings


class NoteSettings(Settings, frozen=True):
    # By default, both are in the home.
    folder: str | None = None
    key_file: str | None = None

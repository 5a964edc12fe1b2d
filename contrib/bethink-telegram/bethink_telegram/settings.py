from bethink import Secret, Settings


class TelegramSettings(Settings, frozen=True):
    token: Secret
    allowed_chats: list[int]
    command: list[str]
    folder: str | None = None
    timeout_seconds: float = 300
    context_file: str | None = None
    api_url: str = "https://api.telegram.org"

    def __post_init__(self) -> None:
        if not self.command:
            raise ValueError("command must name a program")

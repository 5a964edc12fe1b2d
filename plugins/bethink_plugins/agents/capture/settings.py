from bethink import Settings


class CaptureSettings(Settings, frozen=True):
    exclude_paths: tuple[str, ...] = (".env", ".env.*", "*.pem", "*.key")
    exclude_projects: list[str] = []

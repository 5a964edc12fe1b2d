from datetime import UTC, datetime, timedelta


class FakeClock:
    """Stands still until it is advanced."""

    def __init__(self, start: datetime = datetime(2026, 1, 15, 12, tzinfo=UTC)) -> None:
        self._now = start
        self._uptime = timedelta()

    def now(self) -> datetime:
        return self._now

    def uptime(self) -> float:
        return self._uptime.total_seconds()

    def advance(self, **duration: float) -> None:
        """Let time pass. Takes the arguments of `timedelta`, such as `days=3`."""
        self._uptime += max(timedelta(**duration), timedelta())
        self.jump(**duration)

    def jump(self, **duration: float) -> None:
        """Set the clock forward or back. A time with the machine off looks the same."""
        self._now += timedelta(**duration)

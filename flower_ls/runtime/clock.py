"""Time, as the runtime sees it. It is passed in, so that a test can wait an hour in no time."""

from datetime import UTC, datetime

import anyio


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

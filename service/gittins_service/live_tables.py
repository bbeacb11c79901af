"""The tables in service. Each worker watches their files, and swaps in a change once all of it has loaded."""

import asyncio

from gittins.errors import TableError
from gittins.tables.loading import Tables, table_paths
from gittins_service import metrics
from gittins_service.logs import log

_POLL_SECONDS = 1.0


class LiveTables:
    def __init__(self, place: str | None) -> None:
        self._places = [place] if place else []
        self._seen = self._stamps()
        self.tables = Tables(table_paths(self._places))
        self.refused: str | None = None

    def _stamps(self) -> object:
        try:
            stats = ((path, path.stat()) for path in table_paths(self._places))
            return [(path, stat.st_ino, stat.st_size, stat.st_ctime_ns) for path, stat in stats]
        except (TableError, OSError):
            return None

    def refresh(self) -> None:
        if (stamps := self._stamps()) == self._seen:
            return
        self._seen = stamps
        try:
            self.tables, self.refused = Tables(table_paths(self._places)), None
            log.info("serving new tables: %s", ", ".join(file.name for file in self.tables.files))
        except (TableError, OSError, MemoryError) as error:
            self.refused = str(error)
            log.error("keeping the old tables: %s", error)
        metrics.TABLE_SWAPS.labels("refused" if self.refused else "taken").inc()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await asyncio.to_thread(self.refresh)

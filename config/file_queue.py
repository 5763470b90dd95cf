"""The embedded deployment's Celery broker: one file for each message, in the data folder.

Kombu's own `filesystem` transport polls, can read a message before it is written, and passes messages through the
system's temp folder. So this is a "virtual transport", Kombu's way to add a broker: `AbstractChannel` names the methods
to fill in. A sender rings a named pipe, which wakes the queue's reader, also in another process.
"""

import contextlib
import os
import time
import uuid
from multiprocessing.connection import wait
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self.folder = Path(connection.client.transport_options["folder"])
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.bells: list[int] = []

    def files(self, queue: str) -> list[Path]:
        names = sorted(file.name for file in os.scandir(self.folder) if file.name.partition(".")[2] == f"{queue}.msg")
        return [self.folder / name for name in names]

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        draft = self.folder / f"{time.time_ns()}_{uuid.uuid4().hex}"
        try:
            draft.write_text(dumps(message))
            draft.rename(f"{draft}.{queue}.msg")
        except OSError:
            draft.unlink(missing_ok=True)  # On a full disk, the file is made and stays empty.
            raise
        with contextlib.suppress(OSError):  # Nobody listens, or the bell has been rung many times already.
            bell = os.open(self.folder / f"{queue}.bell", os.O_WRONLY | os.O_NONBLOCK)
            with os.fdopen(bell, "wb", buffering=0) as pipe:
                pipe.write(b"!")

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self.files(queue):
            with contextlib.suppress(FileNotFoundError, ValueError):  # Taken by another, or cut short by a power loss.
                content = path.read_bytes()
                path.unlink()  # Of two readers, only one gets past this line.
                return loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self.files(queue))

    def basic_consume(self, queue: str, *arguments: Any, **options: Any) -> Any:
        bell = self.folder / f"{queue}.bell"
        with contextlib.suppress(FileExistsError):
            os.mkfifo(bell, 0o600)
        self.bells.append(os.open(bell, os.O_RDWR | os.O_NONBLOCK))  # Also for writing, or it would read as ended.
        return super().basic_consume(queue, *arguments, **options)

    def drain_events(self, timeout: float | None = None, callback: Any = None) -> Any:
        try:
            return super().drain_events(timeout, callback)
        except Empty:
            for bell in wait(self.bells, timeout):
                os.read(bell, 65536)  # type: ignore[arg-type]
            raise  # The transport then looks again.

    def close(self) -> None:
        super().close()
        while self.bells:
            os.close(self.bells.pop())


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "files"
    polling_interval = 0  # `drain_events` has already waited, for the bell.

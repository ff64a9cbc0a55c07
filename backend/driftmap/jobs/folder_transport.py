"""The embedded broker: a folder for each queue, and a file for each message.

It is Kombu's file system transport, which can broadcast and so serves ``celery inspect``, with messages that
are never read half written and a wait that ends as soon as this process has something to read.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from queue import Empty
from threading import Event
from time import monotonic, time, time_ns
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

# Another process's message is found by looking: often while someone is at work, and seldom otherwise, to
# spare a laptop's battery.
BUSY_POLL_SECONDS = 0.015
IDLE_POLL_SECONDS = 0.2
AT_WORK_SECONDS = 60
UNREAD_SECONDS = 300

_wake_up = Event()


class Channel(filesystem.Channel):
    def _folder(self, queue: str) -> Path:
        return Path(self.control_folder, f"{quote(queue, safe='@')}.queue")

    def _messages(self, queue: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder(queue)) if name.endswith(".json"))  # noqa: PTH208
        except FileNotFoundError:
            self._new_queue(queue)
            return []

    def _new_queue(self, queue: str, **_: Any) -> None:
        self._folder(queue).mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, payload: Any, **_: Any) -> None:  # type: ignore[override]
        written = self._folder(queue) / f"{time_ns()}-{uuid4().hex}"
        with suppress(FileNotFoundError):  # nobody reads this queue
            written.write_text(dumps(payload))
            written.rename(written.with_suffix(".json"))
            _wake_up.set()

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in self._messages(queue):
            with suppress(FileNotFoundError, ValueError):  # another reader took it, or a power cut spoilt it
                message = self._folder(queue) / name
                text = message.read_text()
                message.unlink()
                return loads(text)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        count = self._size(queue)
        shutil.rmtree(self._folder(queue), ignore_errors=True)
        return count

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        _wake_up.set()  # a thread is free


class Transport(filesystem.Transport):
    Channel = Channel
    cycle: Any
    last_message = monotonic()

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        began = monotonic()
        while timeout is None or monotonic() - began <= timeout:
            _wake_up.clear()
            with suppress(Empty):
                self.cycle.get(self._deliver)
                self.last_message = monotonic()
                return
            at_work = monotonic() - self.last_message < AT_WORK_SECONDS
            _wake_up.wait(BUSY_POLL_SECONDS if at_work else IDLE_POLL_SECONDS)
        raise TimeoutError


def drop_unread_queues(folder: Path) -> None:
    """Such as that of a monitor that was killed. A reader that is alive makes its queue again."""
    for queue in folder.glob("*.queue"):
        with suppress(FileNotFoundError):
            if any(time() - message.stat().st_mtime > UNREAD_SECONDS for message in queue.iterdir()):
                shutil.rmtree(queue, ignore_errors=True)

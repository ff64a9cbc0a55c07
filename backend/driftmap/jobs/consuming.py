"""A consumer that takes a queue's message only while a thread for that queue is free."""

from collections.abc import Mapping
from typing import Any

from kombu.entity import Queue
from kombu.messaging import Consumer


class ChannelPerQueue(Consumer):
    """Prefetch is counted by channel, so each queue gets its own, with its threads as the limit."""

    def __init__(self, threads: Mapping[str, int], channel: Any, queues: list[Queue], **options: Any) -> None:
        super().__init__(channel, **options)
        self.threads, self.client = threads, self.connection
        self.channels: dict[str, Any] = {}
        for queue in queues:
            self.add_queue(queue)

    def add_queue(self, queue: Queue) -> Queue:
        threads = self.threads[queue.name]
        bound = super().add_queue(queue)
        if queue.name not in self.channels:
            self.channels[queue.name] = self.client.channel()
            self.channels[queue.name].basic_qos(0, threads, False)
        bound.revive(self.channels[queue.name])
        return bound

    def cancel_by_queue(self, queue: str) -> None:
        if tag := self._active_tags.pop(queue, None):
            self.channels[queue].basic_cancel(tag)
        super().cancel_by_queue(queue)

    def cancel(self) -> None:
        for queue in list(self._active_tags):
            self.cancel_by_queue(queue)

    close = cancel

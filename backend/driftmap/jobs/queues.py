"""The three queues, and the task that runs each kind of shard."""

from collections.abc import Collection

QUEUES = {"imports": ("import",), "jobs": ("plan", "compute", "combine"), "views": ("view",)}
QUEUE_OF = {action: queue for queue, actions in QUEUES.items() for action in actions}
# Imports are long and cannot be split, and someone is waiting for each view, so both have threads of
# their own. Neither holds up a job, nor waits for one.
THREADS_BESIDE_JOBS = {"imports": 2, "views": 3}


def task_name(action: str) -> str:
    return f"driftmap.{action}"


def threads_by_queue(served: Collection[str], threads: int) -> dict[str, int]:
    """A worker's threads are for jobs. If it takes none, each of its queues gets that many."""
    fixed = THREADS_BESIDE_JOBS if "jobs" in served else {}
    return {queue: fixed.get(queue, threads) for queue in QUEUES}

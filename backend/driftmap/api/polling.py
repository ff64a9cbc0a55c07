"""How often a request that waits for a worker looks at the database."""

SHORTEST_SECONDS, LONGEST_SECONDS = 0.01, 0.1


def poll_interval(waited: float) -> float:
    """It grows with the wait, so that short work is answered at once and long work costs few queries."""
    return min(max(SHORTEST_SECONDS, waited / 20), LONGEST_SECONDS)

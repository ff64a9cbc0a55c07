from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.people import enrol
from tests.support.server import accepted

pytestmark = pytest.mark.slow

CLIENTS = 50
REQUESTS_EACH = 12


def test_fifty_clients_read_maps_while_jobs_run(any_server):
    dataset = any_server.generate("demo", years=2, lat_points=81, lon_points=91)
    job, token = any_server.run(dataset)["id"], enrol(any_server, "viewer").token
    views = [
        ("map", {"format": "binary"}),
        ("map", {"day_of_year": "02-15"}),
        ("series", {"lat": 30, "lon": -40}),
    ]

    def read(number):
        with any_server.client(token) as client:
            answers = []
            for turn in range(REQUESTS_EACH):
                route, query = views[(number + turn) % len(views)]
                frame = {"index": number * REQUESTS_EACH + turn} if "format" in query else {}
                answers.append(client.get(f"/jobs/{job}/{route}", params=query | frame).status_code)
            return answers

    sweep = {
        "dataset": dataset["id"],
        "method": "semiparametric",
        "vary": {"K": [10, 20, 30], "window": [1, 3]},
    }
    with ThreadPoolExecutor(CLIENTS) as pool:
        reads = pool.map(read, range(CLIENTS))
        running = accepted(any_server.http.post("/jobs/sweep", json=sweep))
        statuses = Counter(status for answers in reads for status in answers)
    assert statuses == {200: CLIENTS * REQUESTS_EACH}
    assert {any_server.wait_job(queued["id"])["status"] for queued in running} == {"succeeded"}

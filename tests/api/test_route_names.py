"""Several kinds of result have their routes directly under a job, so a new name could hide another's."""

from collections import Counter

from driftmap.api.result_routes import result_router
from driftmap.api.routes import jobs, results
from driftmap.registry import RESULTS
from driftmap.series.result import SeriesResult


def collisions(kinds):
    routers = [jobs.router, results.router, *map(result_router, kinds)]
    served = Counter(
        (verb, route.path) for router in routers for route in router.routes for verb in route.methods
    )
    return [path for (_, path), count in served.items() if count > 1]


def test_no_two_routes_of_a_job_share_a_path():
    assert collisions(RESULTS.values()) == []


def test_a_shared_path_would_be_noticed():
    class Careless(SeriesResult):
        tables = dict.fromkeys(["curves", "result"], SeriesResult.tables["scores"])
        figures = dict.fromkeys([])

    assert collisions([RESULTS["field"], Careless]) == ["/jobs/{job_id}/result", "/jobs/{job_id}/curves"]

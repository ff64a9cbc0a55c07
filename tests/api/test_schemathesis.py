"""Requests generated from the OpenAPI schema, valid and not, never meet a server error."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.server import accepted
from tests.support.team import running_team

pytestmark = pytest.mark.slow

EXAMPLES = int(os.environ.get("DRIFTMAP_TEST_EXAMPLES", "10"))


@pytest.fixture(scope="module")
def scratch_server(tmp_path_factory, postgres):
    """On PostgreSQL, the stricter about what it stores. It has one finished job of each kind."""
    with running_team(tmp_path_factory.mktemp("schemathesis"), postgres) as team:
        team.dataset = team.generate("demo", years=3, lat_points=8, lon_points=9)["id"]
        needs = {"series": {"lat": 30, "lon": -40}, "mixture": {"lat": 30, "lon": -40}}
        methods = {method["kind"]: method["name"] for method in accepted(team.http.get("/methods"))}
        methods |= {"field": "semiparametric", "series": "compare"}
        team.jobs = [
            team.run(team.dataset, "latent", name, **needs.get(kind, {}))["id"]
            for kind, name in methods.items()
        ]
        team.remove_workers()  # generated jobs and datasets may be huge: they are checked and queued only
        team.add_workers(options=["--queues", "views"])
        yield team


def jobs_that_fit(server, path):
    """Real ids get a request past the 404 and the check of the job's kind, to the code behind them."""
    answers = {job: server.http.get(server.url + path.format(job_id=job, format="nc")) for job in server.jobs}
    return [job for job, answer in answers.items() if "This needs a job" not in answer.text]


def test_no_request_meets_a_server_error(scratch_server, subtests):
    server = scratch_server
    schema = schemathesis.openapi.from_dict(accepted(server.http.get(f"{server.url}/openapi.json")))
    operations = sorted(
        (found.ok() for found in schema.get_all_operations()), key=lambda o: o.method == "delete"
    )
    assert len(operations) > 40
    for operation in operations:
        if operation.path.endswith("/ready"):  # 503 is its answer when no worker runs
            continue
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])
        with subtests.test(operation.label):
            jobs = jobs_that_fit(server, operation.path) if "{job_id}" in operation.path else []
            exercise(server, cases, {"job_id": jobs, "dataset_id": [server.dataset]})


def exercise(server, cases, real_ids):
    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(0, 9))
    def send(case, choice):
        for name, ids in real_ids.items():
            if name in (case.path_parameters or {}) and choice != 9:
                case.path_parameters[name] = ids[choice % len(ids)]
        if isinstance(case.body, dict) and "dataset" in case.body and choice != 9:
            case.body["dataset"] = server.dataset
        answer = case.call(
            base_url=server.url, headers={"Authorization": f"Bearer {server.token}"}, timeout=60
        )
        assert answer.status_code < 500, f"{case.as_curl_command()}\n{server.log.read_text()[-3000:]}"

    send()

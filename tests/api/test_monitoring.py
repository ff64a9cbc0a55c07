import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.people import enrol
from tests.support.server import accepted


# Neither is marked slow, so that the quick tests take one job through a team's installation.
@pytest.mark.slow
@pytest.mark.parametrize("any_server", ["sqlite", "postgresql"], indirect=True)
def test_status_and_metrics_follow_the_work(any_server, fluxes):
    before = accepted(any_server.http.get("/status"))
    dataset = any_server.upload(fluxes)
    job = any_server.run(dataset)
    after = accepted(any_server.http.get("/status"))
    assert after["workers"]
    assert after["queue"]["jobs"]["succeeded"] > before["queue"]["jobs"]["succeeded"]
    assert (
        after["disk"]["used"]["originals"] - before["disk"]["used"]["originals"]
        == dataset["files"][0]["size"]
    )

    text = enrol(any_server, "viewer").api.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["driftmap_workers",] == len(after["workers"])
    assert values["driftmap_disk_used_bytes", "results"] >= job["size"]
    assert values["driftmap_request_seconds_count", "submit_job", "202"] >= 1
    assert job["id"] not in text

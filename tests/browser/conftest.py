import pytest

from tests.support.browser import browser, dashboard  # noqa: F401


@pytest.fixture(scope="session")
def demo_jobs(server):
    """A small synthetic North Atlantic, with a job of each field method, by the method's name."""
    dataset = server.generate("demo", name="Small Atlantic", years=2, lat_points=21, lon_points=24)
    names = ["piecewise_linear", "nonparametric", "semiparametric"]
    queued = {name: server.submit(dataset, "latent", name, K=8, window=5) for name in names}
    return {name: server.wait_job(job["id"])["id"] for name, job in queued.items()}

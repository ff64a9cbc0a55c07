"""The synthetic dataset and job that a first visit lands on."""

from contextlib import suppress

from sqlalchemy.exc import IntegrityError

from driftmap import synthetic
from driftmap.core.analysis import DEFAULT_FLUX
from driftmap.jobs import datasets, lifecycle
from driftmap.jobs.submission import DEFAULT_GRID_METHOD, Submission
from driftmap.registry import METHODS
from driftmap.store.models import DatasetRow, JobRow, Milestone
from driftmap.store.store import Store

DEMO = "demo"
SIZES = {"full": {}, "small": {"years": 2, "lat_points": 33, "lon_points": 37}}


def ensure_demo(store: Store) -> None:
    """Queue the demo, once in an installation's life: if someone deletes it, it stays deleted."""
    if store.settings.demo == "none":
        return
    with store.read() as session:
        if session.get(Milestone, DEMO):
            return
    options = synthetic.GENERATORS[DEMO].parse(**SIZES[store.settings.demo]).model_dump(mode="json")
    # Of two servers that start together, the second meets the first one's milestone.
    with suppress(IntegrityError), store.write() as session:
        session.add(Milestone(name=DEMO))
        name = "Synthetic North Atlantic"
        datasets.enqueue(
            session, DatasetRow(id=DEMO, name=name, source="synthetic", synthetic=True, options=options)
        )
        submission = Submission(DEMO, DEFAULT_FLUX, METHODS[DEFAULT_GRID_METHOD].parse())
        computation = lifecycle.new_computation(submission)
        name = "Demo: synthetic latent heat flux"
        session.add(JobRow(id=computation.id, name=name, tags=[DEMO], computation=computation))

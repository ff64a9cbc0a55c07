"""The built-in series."""

from fastapi import APIRouter

from driftmap.api.schemas.series import BuiltInProcess
from driftmap.synthetic.processes import PROCESSES

router = APIRouter(tags=["Series"])


@router.get("/processes")
def list_processes() -> list[BuiltInProcess]:
    """The synthetic series that the generator "series" makes."""
    return [
        BuiltInProcess(name=name, title=p.title, description=p.description) for name, p in PROCESSES.items()
    ]

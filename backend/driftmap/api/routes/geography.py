"""The coast and the land under a dataset's maps."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from driftmap.api.dependencies import ReadyDataset
from driftmap.api.encoders import json_response
from driftmap.api.schemas.views import Geography
from driftmap.core.analysis import variable as variable_of
from driftmap.fields import views

router = APIRouter(tags=["Datasets"])


@router.get("/datasets/{dataset_id}/geography", response_model=Geography)
def get_geography(
    dataset: ReadyDataset, variable: Annotated[str | None, Query(max_length=256)] = None
) -> Response:
    """The coastlines over a dataset's grid, and which of a variable's cells are land."""
    data = variable_of(dataset, variable or str(next(iter(dataset.data_vars))), "variable")
    land = views.land(data).values.astype(np.uint8)
    lon, lat = views.coast(data)
    return json_response({"coast": {"lon": lon, "lat": lat}, "land": land})

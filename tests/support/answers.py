"""A table's JSON against what the API's schema says of it."""

import re

import numpy as np

from driftmap.api.schemas.tables import ANSWERS, COORDINATES


def documented(table, document):
    """The answer as its model, once its fields have the types and its arrays the axes that are documented."""
    model, sizes = ANSWERS[table], {}
    for name, field in model.model_fields.items():
        if (field.description or "").startswith("Indexed") and document.get(name) is not None:
            axes = re.findall(r"\[(\w+)\]", field.description)
            for axis, size in zip(axes, np.shape(document[name]), strict=True):
                expected = len(document[axis]) if axis in COORDINATES else sizes.setdefault(axis, size)
                assert size == expected, (table, name, axis)
    return model.model_validate(document)

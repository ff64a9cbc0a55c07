"""Drift and diffusion of gridded fields, as functions of time and of the field's value."""

from driftmap.fields.estimation import estimate
from driftmap.fields.joint import JointResult, estimate_joint
from driftmap.fields.result import FieldResult
from driftmap.writers.files import write_maps

__all__ = [
    "FieldResult",
    "JointResult",
    "estimate",
    "estimate_joint",
    "write_maps",
]

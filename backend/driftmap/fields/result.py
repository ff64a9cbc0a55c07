"""The result of a field method."""

from driftmap.fields.fitted import FittedField


class FieldResult(FittedField):
    """Drift and diffusion of a field."""

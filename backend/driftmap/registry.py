"""Every kind of result and every method, loaded and by name."""

from pkgutil import resolve_name

from driftmap.core.analysis import Analysis
from driftmap.core.result import Result
from driftmap.kinds import KINDS

RESULTS: dict[str, type[Result]] = {
    result.kind(): result for result in (resolve_name(kind.result) for kind in KINDS)
}
METHODS: dict[str, type[Analysis]] = {
    method.name(): method for result in RESULTS.values() for method in result.methods
}

"""OAFlux's conventions, which its files do not state."""

from collections.abc import Sequence
from dataclasses import replace

from driftmap.readers.assembling.field import Fragment

_FLUXES = ("lhtfl", "shtfl")
_NO_VALUE = 32766.0


def apply_conventions(fragments: Sequence[Fragment]) -> list[Fragment]:
    """One file's fragments. Every OAFlux file calls its error ``err``, so that takes its variable's name."""
    name = next((each.name for each in fragments if each.name != "err" and each.grid), None)
    if name is None or "oaflux" not in fragments[0].source.lower():
        return list(fragments)
    named = [replace(each, name=f"{name}_err") if each.name == "err" else each for each in fragments]
    return [_in_tenths(each) if each.name.lower().startswith(_FLUXES) else each for each in named]


def _in_tenths(fragment: Fragment) -> Fragment:
    """Fluxes are stored in tenths of W m-2 with a code for land, whatever a copy's attributes say."""
    if not fragment.is_integer:
        return fragment
    scale = 0.1 if fragment.packing.scale == 1 else fragment.packing.scale
    return replace(
        fragment, packing=replace(fragment.packing, scale=scale, codes=(_NO_VALUE, *fragment.packing.codes))
    )

"""Which variables are the turbulent heat fluxes, and which way they point."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.errors import InputError, no_such_variable
from driftmap.readers.assembling.field import Fragment
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions

FLUXES = ("latent", "sensible")

# Pairs of names, best first. ecCodes gives its names to every centre's fluxes, so they imply no sign.
_ECMWF_ACCUMULATED = ("slhf", "sshf")
_SPELLED_OUT = ("surface_latent_heat_flux", "surface_sensible_heat_flux")
_ECMWF = [
    _ECMWF_ACCUMULATED,
    ("mslhf", "msshf"),
    _SPELLED_OUT,
    ("mean_surface_latent_heat_flux", "mean_surface_sensible_heat_flux"),
]
_ECCODES = [("avg_slhtf", "avg_ishf"), ("slhtf", "ishf")]
_NCEP = ("lhtfl", "shtfl")
_GRIB_1 = ("lhf", "shf")  # elsewhere SHF may be the whole surface heat flux, so these need their description
_UPWARD = {
    ("hfls", "hfss"): "CMIP",
    _NCEP: "NCEP and OAFlux",
    ("eflux", "hflux"): "MERRA-2",
    ("efluxwtr", "hfluxwtr"): "MERRA-2",
}
_KNOWN = [*_ECMWF, *_ECCODES, _NCEP, *_UPWARD]
_CENTRES = {"ecmf": ("down", "ECMWF"), "kwbc": ("up", "NCEP"), "edzw": ("down", "DWD"), "rjtd": ("up", "JMA")}
ASK_FOR_SIGN = 'Set positive to "down" (as ECMWF writes fluxes: evaporation is negative) or to "up".'


class Direction(NamedTuple):
    """Which way a flux is positive. It rests on a statement, a producer's convention, or a name alone."""

    way: str
    why: str
    basis: Literal["stated", "convention", "name"] = "stated"


def flux_attrs(name: str, source: Mapping[str, Any]) -> dict[str, str]:
    """The attributes of latent, sensible or total. It keeps cell_methods and the synthetic mark."""
    title = "Latent plus sensible" if name == "total" else name.capitalize()
    attrs = {"units": "W m-2", "long_name": f"{title} heat flux, upward"}
    attrs |= {"standard_name": f"surface_upward_{name}_heat_flux"} if name in FLUXES else {}
    if "cell_methods" in source:  # a sum that is divided by its period is a mean
        attrs["cell_methods"] = str(source["cell_methods"]).replace("time: sum", "time: mean")
    return attrs | ({"synthetic": "true"} if source.get("synthetic") == "true" else {})


def flux_units(fragment: Fragment) -> str | None:
    """W for a rate per square metre, J for an accumulation, or None."""
    units = re.sub(r"[\s*^.{}()_]", "", str(fragment.attrs.get("units", "")).lower().replace("²", "2"))
    units = units.replace("⁻", "-").replace("watts", "w").replace("watt", "w").replace("joules", "j")
    if re.fullmatch(r"w(m-2|/m2|/m/m|/sqm|permeters?2)|jm-2s-1|j/m2/s", units):
        return "W"
    return "J" if re.fullmatch(r"j(m-2|/m2)|wm-2s|wsm-2", units) else None


def is_from_ecmwf(fragment: Fragment) -> bool:
    centre = fragment.origin.centre
    return centre == "ecmf" or (centre is None and any(_name(fragment) in pair for pair in _ECMWF))


def is_named_by_converter(fragment: Fragment) -> bool:
    """Whether it has NCEP's name with a suffix, which wgrib2 and NCL give to the flux of any centre."""
    return _name(fragment) in _NCEP and _name(fragment) != fragment.name.lower()


def find_fluxes(
    fragments: Sequence[Fragment], options: OpenOptions, notes: Notes
) -> dict[str, list[Fragment]]:
    """The fragments of each flux. One that only looks like a flux, and has no sign, is left as it is."""
    fluxes = {}
    for flux in FLUXES:
        if named := getattr(options, flux):
            found = [each for each in fragments if each.name == named]
            if not found:
                raise no_such_variable(named, (each.name for each in fragments), flux)
        else:
            found = _candidates(fragments, flux, options, notes)
        if found:
            fluxes[flux] = found
    return fluxes


def require_fluxes_for_options(fluxes: Mapping[str, Sequence[Fragment]], options: OpenOptions) -> None:
    for option in ("positive", "accumulation"):
        if getattr(options, option) and not fluxes:
            raise InputError(
                f"No variable is known to be a heat flux, so {option} would do nothing. Name the flux with "
                f"latent or sensible, or leave {option} out.",
                option,
            )


def direction(fragment: Fragment, options: OpenOptions) -> Direction:
    if options.positive:
        return Direction(options.positive, "as you chose")
    if found := _known_direction(fragment):
        return found
    problem = f"{fragment.source} does not show whether {fragment.name} is positive upward or downward."
    raise InputError(f"{problem} {ASK_FOR_SIGN}", "positive")


def _name(fragment: Fragment) -> str:
    """The name without the suffixes that converters add, as in LHTFL_P8_L1_GLL0_avg or SLHF_GDS0_SFC."""
    return re.sub(r"_(p\d+_l1|l1|gds\d_sfc|sfc|ave)(_.*)?$|_surface$", "", fragment.name.lower())


def _rank(fragment: Fragment, flux: str) -> int | None:
    """How surely this is the flux: by a known name (lowest), a CF standard name, or its description."""
    for rank, pair in enumerate(_KNOWN):
        if _name(fragment) == pair[FLUXES.index(flux)]:
            return rank
    if re.fullmatch(rf"surface_(up|down)ward_{flux}_heat_flux", str(fragment.attrs.get("standard_name"))):
        return len(_KNOWN)
    words = f"{fragment.name} {fragment.attrs.get('long_name', '')}".lower().replace("_", " ")
    is_other = re.search(
        r"error|uncert|deviation|variance|anomal|number|snow|ice|rain|ground|plus|\+|total", words
    )
    return len(_KNOWN) + 1 if re.search(rf"{flux} heat|^{flux} ", words) and not is_other else None


def _candidates(
    fragments: Sequence[Fragment], flux: str, options: OpenOptions, notes: Notes
) -> list[Fragment]:
    ranked: dict[tuple[int, str], list[Fragment]] = {}
    for fragment in fragments:
        is_table = fragment.origin.is_table and not options.positive
        if not is_table and (rank := _rank(fragment, flux)) is not None:
            if flux_units(fragment):
                ranked.setdefault((rank, fragment.name), []).append(fragment)
            elif rank <= len(_KNOWN):
                units = fragment.attrs.get("units", "none")
                notes.add(
                    f"{fragment.name} is kept as stored: its units ({units}) are not W m-2 or J m-2.", flux
                )
    chosen: list[Fragment] = []
    for (rank, name), group in sorted(ranked.items()):
        if rank > len(_KNOWN) and (chosen or not (options.positive or _known_direction(group[0]))):
            if not chosen:
                notes.add(
                    f"{name} looks like the {flux} heat flux, but the file does not say which way it is "
                    "positive, so it is kept as stored. Choose the sign to have it treated as a heat flux.",
                    "positive",
                )
        # A record may change its name, as ERA5's mean rates did. At the same times it is another variable.
        elif not chosen or not np.isin(_ticks(group), _ticks(chosen)).any():
            chosen += group
        else:
            notes.add(f"{flux} is read from {chosen[0].name}, not from {name}.", flux, chosen[0].name)
    return chosen


def _ticks(fragments: Sequence[Fragment]) -> NDArray[Any]:
    return np.concatenate([each.time.ticks for each in fragments if each.time])


def _known_direction(fragment: Fragment) -> Direction | None:
    name, attrs, centre = _name(fragment), fragment.attrs, fragment.origin.centre
    if (positive := str(attrs.get("positive", "")).lower().removesuffix("ward")) in ("up", "down"):
        return Direction(positive, "as the file states")
    description = " ".join(str(attrs.get(key, "")) for key in ("long_name", "comment", "comments")).lower()
    if stated := re.search(r"positive\W+(up|down)|(up|down)wards?\W+(?:is )?positive", description):
        return Direction(stated[1] or stated[2], "as the file states")
    is_from_grib = "GRIB_stepType" in attrs or is_named_by_converter(fragment)
    # ECMWF's standard_name says upward of values that are downward, so it is not read for these names.
    if any(name in pair for pair in _ECMWF + _ECCODES):
        if name in _ECMWF_ACCUMULATED and flux_units(fragment) == "W" and is_from_ecmwf(fragment):
            return None  # someone has converted it, and may have turned it too
        is_own_name = centre is None and name in _SPELLED_OUT and flux_units(fragment) == "W"
        if not is_own_name:
            return _convention_of("ecmf" if is_from_ecmwf(fragment) else centre)
    if is_from_grib and centre and name in (*_NCEP, *_GRIB_1):
        return _convention_of(centre)
    if stated := re.search(r"(up|down)ward", f"{attrs.get('standard_name', '')} {description}"):
        return Direction(stated[1], "as the file states")
    if is_named_by_converter(fragment):
        return Direction("up", "as at NCEP, though the file names no centre", "name")
    if name in _NCEP and (usual := _convention_of(centre)) and "oaflux" not in fragment.source.lower():
        # NCEP's own files have this name, and may only mention another centre.
        return usual if usual.way == "up" else usual._replace(basis="name")
    return next(
        (Direction("up", f"as in {who}", "convention") for pair, who in _UPWARD.items() if name in pair), None
    )


def _convention_of(centre: str | None) -> Direction | None:
    way, who = _CENTRES.get(str(centre), ("", ""))
    return Direction(way, f"as at {who}", "convention") if way else None

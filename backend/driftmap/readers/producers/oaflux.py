"""What OAFlux's files leave unsaid."""

from collections.abc import Sequence
from dataclasses import replace

from driftmap.readers.assembling.field import Piece

_FLUXES = ("lhtfl", "shtfl")
_NO_VALUE = 32766.0


def completed(pieces: Sequence[Piece]) -> list[Piece]:
    """One file's pieces. Every OAFlux file calls its error ``err``, so that takes its variable's name."""
    name = next((piece.name for piece in pieces if piece.name != "err" and piece.grid), None)
    if name is None or "oaflux" not in pieces[0].source.lower():
        return list(pieces)
    named = [replace(piece, name=f"{name}_err") if piece.name == "err" else piece for piece in pieces]
    return [_in_tenths(piece) if piece.name.lower().startswith(_FLUXES) else piece for piece in named]


def _in_tenths(piece: Piece) -> Piece:
    """Fluxes are stored in tenths of W m-2 with a code for land, whatever a copy's attributes say."""
    if not piece.origin.get("is_integer"):
        return piece
    scale = 0.1 if piece.packing.scale == 1 else piece.packing.scale
    return replace(
        piece, packing=replace(piece.packing, scale=scale, codes=(_NO_VALUE, *piece.packing.codes))
    )

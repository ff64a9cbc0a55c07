"""The arrays that a job's shards hand to one another through its work folder.

They are not synced: their checksums tell if a power cut spoilt one, and the job then starts again.
"""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.store.base import new_id
from driftmap.store.folders import require_room


class ScratchLostError(Exception):
    pass


@dataclass(frozen=True)
class Scratch:
    folder: Path

    def aside(self) -> Path:
        return self.folder / f"{new_id()}.partial"

    def save(self, name: str, arrays: Arrays) -> None:
        temporary = self.aside()
        try:
            require_room(self.folder, sum(np.asarray(values).nbytes for values in arrays.values()))
            with temporary.open("wb") as file:
                # The prefix keeps names apart from savez's own arguments.
                np.savez(file, allow_pickle=False, **{f"_{key}": values for key, values in arrays.items()})
            temporary.replace(self.folder / name)
        except FileNotFoundError as error:
            raise ScratchLostError from error

    def load(self, name: str) -> Arrays:
        try:
            with (self.folder / name).open("rb") as file, np.load(file) as stored:
                return {key[1:]: stored[key] for key in stored}
        except (FileNotFoundError, BadZipFile, EOFError, ValueError) as error:
            raise ScratchLostError from error

"""The database and the data folder, as one object that the API and the workers share."""

from contextlib import AbstractContextManager

from sqlalchemy.orm import Session, sessionmaker

from driftmap.store.database import connect
from driftmap.store.settings import Settings


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        self.engine = connect(settings)
        self._reader = sessionmaker(self.engine)
        self._writer = sessionmaker(self.engine.execution_options(writes=True), expire_on_commit=False)

    def read(self) -> Session:
        """A session for queries, to use in a ``with`` block."""
        return self._reader()

    def write(self) -> AbstractContextManager[Session]:
        """A transaction, committed when its ``with`` block ends. On SQLite, one runs at a time."""
        return self._writer.begin()

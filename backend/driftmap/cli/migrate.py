"""``driftmap migrate``."""

from driftmap.cli.data_dir import DataDir
from driftmap.store.settings import load_settings


def command(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date after an upgrade."""
    from driftmap.store.schema import open_store

    store = open_store(load_settings(data_dir))
    print(f"The database {store.engine.url} is up to date.")

import pytest

from driftmap.readers.tables import TableOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Read text as a table."""

    def read(text, **options):
        path = tmp_path / "index.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, TableOptions.parse(**options))

    return read

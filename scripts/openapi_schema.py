"""Print the API's OpenAPI schema, from which ``npm run types`` makes the dashboard's types."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from driftmap.api.app import create_app
from driftmap.store.settings import Settings

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(json.dumps(create_app(Settings(data_dir=Path(folder))).openapi()))

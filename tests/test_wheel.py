import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.support.server import Server

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.slow
def test_a_wheel_serves_the_dashboard_and_migrates_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")  # Installing the project has filled npm's cache.
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site/driftmap/frontend/marker.txt").write_text("from the wheel")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.fspath(tmp_path / "site"))
    server = Server(tmp_path / "server")
    try:
        server.start()
        for path in ("/", "/js/main.js", "/vendor/plotly.min.js", "/docs"):
            assert httpx.get(server.url + path, trust_env=False).status_code == 200, path
        libraries = re.findall(r'"(/vendor/.+)"', (ROOT / "frontend/js/lib/lit.js").read_text())
        assert libraries
        for path in libraries:
            assert "export" in httpx.get(server.url + path, trust_env=False).text, path
        assert (tmp_path / "site/driftmap/node_modules/lit-html/LICENSE").is_file()
        assert httpx.get(f"{server.url}/marker.txt", trust_env=False).text == "from the wheel"
        dataset = server.generate("demo", years=0.1, lat_points=9, lon_points=9)
        assert server.http.get(f"/datasets/{dataset['id']}/geography").json()["coast"]["lon"]
    finally:
        server.stop()

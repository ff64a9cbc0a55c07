"""Take the README's pictures of the dashboard, on the demo: ``python -m scripts.screenshots``."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.browser import Dashboard, chromium
from tests.support.server import running_server

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def main() -> None:
    with TemporaryDirectory() as folder, running_server(folder) as server, chromium() as browser:
        dataset = server.generate("demo", name="Synthetic North Atlantic")
        first = server.run(dataset, "latent", name="Latent heat flux")["id"]
        second = server.run(dataset, "latent", "semiparametric", name="The paper's mixtures")["id"]
        winter = "coefficient=diffusion&time=2002-02-15&lat=38&lon=-66"
        window = Dashboard(browser, server.url, server.token)
        for name, view, dark in [
            ("explore", f"explore?{winter}", False),
            ("compare", f"compare?{winter}&other={second}", True),
            ("sheet", "sheet", False),
        ]:
            window.open(f"#/job/{first}/{view}")
            window.screenshot(IMAGES / f"{name}.png", dark=dark, full_page=name != "compare")
        window.finish()


if __name__ == "__main__":
    main()

"""Take the manual's pictures of the dashboard, on synthetic data: ``python -m scripts.screenshots``."""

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
        well = server.generate("series", process="double_well_coloured", steps=50_000, name="Double well")
        series = server.run(well, name="Models of a double well")["id"]
        system = server.run(dataset, "latent", "system", name="Latent and sensible heat flux")["id"]
        window = Dashboard(browser, server.url, server.token)
        for name, view, dark in [
            ("explore", f"{first}/explore?{winter}", False),
            ("compare", f"{first}/compare?{winter}&other={second}", True),
            ("sheet", f"{first}/sheet", False),
            ("series", series, False),
            ("system", system, False),
        ]:
            window.open(f"#/job/{view}")
            window.screenshot(IMAGES / f"{name}.png", dark=dark, full_page=name not in ("compare", "system"))
        window.finish()


if __name__ == "__main__":
    main()

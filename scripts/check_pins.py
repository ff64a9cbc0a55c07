"""Check that ``constraints.txt`` pins all that is installed, to wheels, on every platform in the README."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:-1],  # Numba's last release for Intel Macs came before 3.14
}
OLDEST_MACOS = "14.0"


def problem(platform: str, python: str) -> str:
    """Why the pins do not install there without a compiler, or nothing."""
    resolved = subprocess.run(
        [
            Path(sys.executable).with_name("uv"),
            *("pip", "compile", "pyproject.toml", "--all-extras", "--constraint=constraints.txt"),
            *("--only-binary=:all:", f"--python-platform={platform}", f"--python-version={python}"),
            *("--no-header", "--no-annotate", "--quiet"),
            "--no-binary=sdeint",  # pure Python, published only as source
        ],
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        capture_output=True,
        text=True,
    )
    if resolved.returncode:
        return resolved.stderr
    pins = {line.split(" ;")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    unpinned = sorted(set(resolved.stdout.split()) - pins)
    return f"not pinned: {', '.join(unpinned)}" if unpinned else ""


if __name__ == "__main__":
    targets = [(platform, python) for platform, pythons in PLATFORMS.items() for python in pythons]
    with ThreadPoolExecutor(4) as pool:
        problems = list(pool.map(lambda target: problem(*target), targets))
    for (platform, python), found in zip(targets, problems, strict=True):
        print(f"{platform}, Python {python}: {found or 'ok'}")
    sys.exit(any(problems))

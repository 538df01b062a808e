"""The released version's source, taken from Git, for the benchmarks and tests that run it beside today's."""

import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

RELEASE = "fcce093"


def extract_release(folder: Path) -> Path:
    """Python that starts in the folder imports the release."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder

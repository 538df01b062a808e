import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from matching.learning.numeric import choices

HASH = """
import numpy, choices
rows = numpy.arange(3, dtype="i4")
print(len(choices.hash_to_fraction(rows, rows, 0)), choices.hash_to_fraction.stats.cache_path)
"""


@pytest.mark.thorough
def test_loops_compile_with_no_folder_to_write_to(tmp_path):
    shutil.copy(choices.__file__, tmp_path)
    # A file in a folder's place stops root too.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(Path(choices.__file__).parents[3])}
    printed = subprocess.check_output([sys.executable, "-c", HASH], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["3", "None"]


def test_loops_are_cached_where_they_can_be():
    assert choices.hash_to_fraction.stats.cache_path


@pytest.mark.thorough
def test_training_loads_without_scipy():
    code = "import django, sys; sys.modules['scipy'] = None; django.setup(); import matching.learning.training"
    subprocess.run([sys.executable, "-c", code], check=True)

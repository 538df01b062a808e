import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[3]


@pytest.mark.slow
def test_the_example_app_follows_revenuecat(tmp_path):
    environment = {
        **{name: os.environ[name] for name in ("PATH", "HOME")},
        "PYTHONPATH": os.pathsep.join(map(str, (CHECKOUT, CHECKOUT / "examples"))),
        "CMB_DATA_DIR": str(tmp_path),
        "CMB_EXTRA_APPS": "billing",
        "CMB_ALLOWED_HOSTS": "testserver",
        "CMB_REDIS_TIMEOUT_MS": "10000",
        "REVENUECAT_API_KEY": "sk_invented",
        "REVENUECAT_WEBHOOK_AUTHORIZATION": "invented",
    }
    story = "from tests.matching.plans.revenuecat_story import main; main()"
    command = [sys.executable, CHECKOUT / "manage.py", "shell", "-c", story]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

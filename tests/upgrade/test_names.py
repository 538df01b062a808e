import pkgutil
from pathlib import Path

import pytest
from django.apps import apps

from cmb.queue.registry import JOBS

# Every Python name in the released docs.
DOCUMENTED = {
    "cmb.batch.columns": [],
    "cmb.batch.loading": ["LoadCommand", "LoadCommand.validate", "LoadCommand.write"],
    "cmb.batch.reader": ["read_batch"],
    "cmb.dashboard.lists": ["StaffAdmin", "LargeTableAdmin"],
    "cmb.dashboard.pages": ["page", "show"],
    "cmb.dashboard.panels": ["register", "Content"],
    "cmb.queue.control": ["statistics"],
    "cmb.queue.jobs": ["job", "batch_job", "periodic"],
    "cmb.queue.structure": ["PriorityQueue"],
    "cmb.queue.worker": ["run_until_empty"],
    "crdt": ["get_store", "Store", "Record"],
    "crdt.api": ["SetViewSet"],
    "matching.chat.notifications": ["notify"],
    "matching.learning.similarity": ["similarity", "similarity_to_liked"],
    "matching.learning.versions": ["serving"],
    "matching.safety.sanctions": ["warn", "suspend", "ban", "unban"],
}


@pytest.mark.parametrize("module", DOCUMENTED)
def test_the_released_docs_names_still_import(module):
    assert pkgutil.resolve_name(module).__name__ == module
    for name in DOCUMENTED[module]:
        assert callable(pkgutil.resolve_name(f"{module}:{name}"))


def test_every_job_is_declared_in_a_jobs_module():
    files = [Path(app.path, "jobs.py") for app in apps.get_app_configs()]
    sources = "".join(file.read_text() for file in files if file.exists())
    assert JOBS
    assert [name for name in JOBS if f'"{name}"' not in sources] == []

import pkgutil
from pathlib import Path

import pytest
from django.apps import apps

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
    ours = [Path(app.path) for app in apps.get_app_configs() if "site-packages" not in app.path]
    declaring = {file for app in ours for file in app.rglob("*.py") if "cmb.queue.jobs import" in file.read_text()}
    assert {file.name for file in declaring} == {"jobs.py"}

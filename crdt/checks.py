from typing import Any

from django.core import checks

from crdt.errors import InvalidConfig
from crdt.farm.health import inspect_shards
from crdt.settings import get_config, get_store


def check_setting(**_: Any) -> list[checks.CheckMessage]:
    try:
        get_config()
    except InvalidConfig as error:
        return [checks.Error(str(error), hint="Correct the CRDT setting.", id="crdt.E001")]
    return []


def check_servers(**_: Any) -> list[checks.CheckMessage]:
    """Only under `check --deploy`, since it connects to every Redis."""
    if check_setting():
        return []
    shards = get_store().run(inspect_shards)
    hint = 'Correct that server, or CRDT["FARM"].'
    return [
        *(checks.Error(shard.fault, hint=hint, id="crdt.E002") for shard in shards if shard.fault),
        *(checks.Warning(shard.warning, hint=hint, id="crdt.W001") for shard in shards if shard.warning),
    ]

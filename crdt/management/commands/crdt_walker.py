from crdt.commands import walker
from crdt.management.base import ProgramCommand


class Command(ProgramCommand):
    program = walker

from crdt.commands import server
from crdt.management.base import ProgramCommand


class Command(ProgramCommand):
    program = server

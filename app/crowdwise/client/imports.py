"""Files and pictures that go into a project."""

from crowdwise.client.transport import Transport


class Imports(Transport):
    pass

from tests.build.projects import project

__all__ = ["project"]

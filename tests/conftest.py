import pytest

from earmark.simulate.corpus import simulate

pytest_plugins = ["slurm_cluster"]


@pytest.fixture(scope="session")
def tiny_sheet(tmp_path_factory):
    """Nine simulated children, with four sentences each. Tests must not change it."""
    return simulate("hypernasality", tmp_path_factory.mktemp("tiny"), speakers=9, items=4)


def pytest_collection_modifyitems(items):
    """The slowest file starts first, so that the others run beside it."""
    items.sort(key=lambda item: item.path.name != "test_reruns.py")

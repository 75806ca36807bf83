import pytest

from competition.contests.bikes import demo as bikes
from competition.data.load import load
from models import registry


@pytest.fixture(scope="session")
def ads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ads")
    bikes.write(folder, ads=500)
    return load("bikes", folder)


@pytest.fixture(scope="session")
def fit():
    def fit(name, data, seed=0, threads=1, **settings):
        model = registry.create("binary", name).with_params(settings)
        return model.fit(data.train, data.labels, data.context(None, seed, threads))

    return fit

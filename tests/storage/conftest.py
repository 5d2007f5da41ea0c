import pytest

from upreel.options import Options
from upreel.storage.files.paths import FileStat
from upreel.storage.fleet import open_fleet
from upreel.storage.sql.values import NewJob


@pytest.fixture
def fleet(each_database):
    fleet = open_fleet()
    yield fleet
    fleet.database.close()


@pytest.fixture
def new_job(tmp_path):
    def make(name="a", **fields):
        places = {
            "source": f"{tmp_path.as_posix()}/{name}.avi",
            "output": f"{tmp_path.as_posix()}/{name}.mkv",
        }
        return NewJob(**{"options": Options(), "source_stat": FileStat(1, 2)} | places | fields)

    return make

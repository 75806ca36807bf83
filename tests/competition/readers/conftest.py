import pytest

from competition.readers.table import Column, read_table
from models.errors import InputError

ADS = [
    Column("id", "id", unique=True),
    Column("title", "text", empty=True),
    Column("body", "text", empty=True),
    Column("price", "number", required=False, empty=True),
    Column("posted", "time", required=False, empty=True),
    Column("sold", "number"),
]


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a table, by default one of ads."""

    def run(content, columns=None, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, columns or ADS, **options)

    return run


@pytest.fixture
def refusal(read):
    """The message with which a table is refused."""

    def run(*arguments, **options):
        with pytest.raises(InputError) as error:
            read(*arguments, **options)
        return str(error.value)

    return run

import pytest
from click.testing import CliRunner

from gpualign.cli import cli


@pytest.fixture
def run():
    """Run a command in this process. Any exception but an exit fails the test."""
    return lambda *words: CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)

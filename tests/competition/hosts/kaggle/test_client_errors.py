from subprocess import CompletedProcess

import pytest

from competition.hosts.kaggle.client import Client


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("Kernel submissions only", "takes only notebooks"),
        ("This competition requires a notebook submission.", "takes only notebooks"),
        ("File submissions are disabled. Submit from a Notebook.", "takes only notebooks"),
        (
            "You must accept the rules before you submit or create a notebook",
            "accept the contest's",
        ),
    ],
)
def test_a_refusal_that_mentions_notebooks_gets_its_true_cause(said, cause):
    done = CompletedProcess("submit", 1, "", f"403 Client Error: Forbidden\n{said}")
    assert cause in str(Client("kaggle", "x").error(done, "")).splitlines()[0]

"""Real downloads, untouched, to a file that the host's own scorer accepts."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

CONTESTS = (
    "titanic spaceship amazon tweets houses bike-demand conductors blueberry spooky cirrhosis "
    "obesity diseases wine"
)


@pytest.mark.parametrize("name", CONTESTS.split())
def test_the_host_accepts_the_file_and_scores_it_as_podium_does(podium, shared, name):
    contests = shared / "contests"
    metric = json.loads((contests / "index.json").read_text())[name]["metric"]
    shutil.copytree(contests / name, Path(name), copy_function=shutil.copyfile).chmod(0o755)
    assert podium("init", name, "--metric", metric).code == 0
    toml, answers = f"{name}/contest.toml", contests / "answers" / f"{name}.csv"
    made = podium("submission", toml, "--json").json["file"]
    by_host = runpy.run_path(str(contests / "host.py"))["score"](contests / name, made)
    by_podium = podium("score", toml, made, "--answers", answers, "--json").json["score"]
    assert by_podium == pytest.approx(by_host)

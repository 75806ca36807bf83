"""Real downloads, untouched, to a file that the host's own scorer accepts, with a good score."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

# The worst score that the default model may get. Each is about two standard errors from its
# usual score, which leaves room for other seeds and processors.
FLOORS = {
    "titanic": 0.78,
    "spaceship": 0.795,
    "amazon": 0.862,
    "tweets": 0.75,
    "houses": 0.155,
    "bike-demand": 0.33,
    "conductors": 0.063,
    "blueberry": 353,
    "spooky": 0.30,
    "cirrhosis": 0.48,
    "obesity": 0.9,
    "diseases": 0.385,
    "wine": 0.52,
}


@pytest.mark.parametrize("name", FLOORS)
def test_the_host_accepts_the_file_and_gives_it_a_good_score(podium, shared, name):
    contests = shared / "contests"
    metric = json.loads((contests / "index.json").read_text())[name]["metric"]
    shutil.copytree(contests / name, Path(name), copy_function=shutil.copyfile).chmod(0o755)
    assert podium("init", name, "--metric", metric).code == 0
    toml, answers = f"{name}/contest.toml", contests / "answers" / f"{name}.csv"
    host = runpy.run_path(str(contests / "host.py"))
    sign = -1 if metric in host["LOWER_IS_BETTER"] else 1

    constant = podium("submission", toml, "--model", "baseline", "--json").json["file"]
    assert sign * host["score"](contests / name, constant) < sign * FLOORS[name]

    file = podium("submission", toml, "--json").json["file"]
    by_host = host["score"](contests / name, file)
    assert sign * by_host > sign * FLOORS[name]
    by_podium = podium("score", toml, file, "--answers", answers, "--json").json["score"]
    assert by_podium == pytest.approx(by_host)


# Downloads that are more than one plain table.
ZIP_FLOORS = {
    "telstra": 0.53,
    "tubes": 0.243,
    "steel": 0.884,
    "flu-shots": 0.865,
    "supermarket": 0.047,
    "books": 0.06,
    "gift-shop": 0.21,
    "home-depot": 0.457,
    "store-demand": 12.5,
    "walmart": 1600,
    "restaurants": 0.54,
    "dengue": 13.3,
}


@pytest.mark.parametrize("name", ZIP_FLOORS)
def test_an_untouched_zip_gets_a_good_score(podium, shared, name):
    contests = shared / "more-contests"
    download, answers = contests / f"{name}.zip", contests / "answers" / f"{name}.csv"
    metric = json.loads((contests / "index.json").read_text())[name]["metric"]
    host = runpy.run_path(str(contests / "host.py"))
    sign = -1 if metric in host["LOWER_IS_BETTER"] else 1

    file = podium("submission", download, "--metric", metric, "--json").json["file"]
    by_host = host["score"](download, file)
    assert sign * by_host > sign * ZIP_FLOORS[name]
    by_podium = podium("score", download, file, "--answers", answers, "--json").json["score"]
    assert by_podium == pytest.approx(by_host)

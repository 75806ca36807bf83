import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from competition.data.answers import open_answers
from competition.hosts.practice.standings import PracticeLeaderboard

ANSWERS = "id,sold,Usage\na,0,Public\nb,1,Public\nc,0,Private\nd,1,Private\ne,1,Private\n"
# Public and private AUC: 1 and 0.25, 0.5 and 0.75, 0 and 1.
FILES = {"lucky": "0 1 .5 .5 0", "steady": ".5 .5 .5 .5 1", "hidden": "1 0 0 1 1"}


def write(name, values):
    lines = (f"{key},{value}" for key, value in zip("abcde", values.split(), strict=True))
    Path(f"{name}.csv").write_text("\n".join(["id,sold", *lines]))


@pytest.fixture
def score(podium):
    Path("answers.csv").write_text(ANSWERS)
    for name, values in FILES.items():
        write(name, values)
    return lambda name, *more, contest="bikes": podium(
        "score", contest, f"{name}.csv", "--answers", "answers.csv", *more
    )


@pytest.fixture
def standings(podium):
    def run(*more, contest="bikes"):
        found = podium("standings", contest, "--answers", "answers.csv", "--json", *more).json
        return [(row["rank"], row["name"], row["score"]) for row in found]

    return run


def test_the_private_score_is_shown_only_when_asked_for(score):
    assert score("lucky", "--json").json["score"] == 1
    private = score("lucky", "--private", "--json").json
    assert (private["score"], private["public"], private["rows"]) == (0.25, 1, 3)


def test_what_is_printed_does_not_depend_on_the_private_labels(score, podium):
    def transcript():
        results = [score(name, "--name", name, *j) for name in FILES for j in ([], ["--json"])]
        table = podium("standings", "bikes", "--answers", "answers.csv", "--json").json
        for stored in Path().glob("leaderboard-*"):
            stored.unlink()
        return results, [row | {"entered": None} for row in table]

    before = transcript()
    Path("answers.csv").write_text(ANSWERS.replace("c,0", "c,1").replace("e,1", "e,0"))
    assert transcript() == before


def test_a_name_stands_on_its_best_public_entry(score, standings):
    for file, name in (("hidden", "Red"), ("lucky", " red "), ("steady", "Blue"), ("lucky", "Tan")):
        score(file, "--name", name)
    assert standings() == [(1, "Red", 1), (1, "Tan", 1), (3, "Blue", 0.5)]
    assert standings("--private") == [(1, "Blue", 0.75), (2, "Red", 0.25), (2, "Tan", 0.25)]


def test_a_lower_log_loss_is_better(score, standings):
    Path("own.toml").write_text(
        'task = "binary"\nmetric = "logloss"\nid = "id"\ntarget = "sold"\ntext = ["title"]'
    )
    for file, name in (("hidden", "Red"), ("steady", "Red"), ("lucky", "Blue")):
        score(file, "--name", name, contest="own.toml")
    assert standings(contest="own.toml") == [(1, "Blue", 0), (2, "Red", pytest.approx(0.693147))]


def test_only_a_named_and_valid_file_is_entered_and_only_once(score, podium):
    write("bad", "0 1 0 1 7")
    codes = [score("lucky"), score("bad", "--name", "x"), score("lucky", "--name", " ")]
    assert [result.code for result in codes] == [0, 2, 2]
    assert not list(Path().glob("leaderboard-*"))
    score("lucky", "--name", "\x1b[2Jx")
    score("lucky", "--name", "\x1b[2Jx")
    shown = podium("standings", "bikes", "--answers", "answers.csv").out
    assert shown.splitlines()[-1].split()[:4] == ["1", "\\x1b[2Jx", "1.0000", "1"]


def test_the_board_follows_the_answers_content(score, standings, podium):
    score("lucky", "--name", "Red")
    header, *lines = ANSWERS.replace(",", ";").replace("Public", "public").splitlines()
    Path("answers.csv").write_text("\r\n".join([header, *reversed(lines)]))
    assert standings() == [(1, "Red", 1)]
    Path("answers.csv").write_text(ANSWERS.replace("e,1", "e,0"))
    assert standings() == []
    assert "other answers" in podium("standings", "bikes", "--answers", "answers.csv").err


@pytest.mark.parametrize("column", ["", ",commuting"])
def test_answers_without_parts_are_scored_whole(score, standings, column):
    lines = [f"{key},{label}{column}" for key, label in zip("abcde", "01011", strict=True)]
    Path("answers.csv").write_text("\n".join(["id,sold" + ",usage" * bool(column), *lines]))
    assert score("hidden", "--name", "Red", "--json").json["rows"] == 5
    assert standings() == [(1, "Red", pytest.approx(7 / 12))]
    assert "no private part" in score("hidden", "--private").err


def test_a_mistyped_part_is_named(score):
    Path("answers.csv").write_text(ANSWERS.replace("1,Private", "1,Privat"))
    assert "data row 4: Usage is 'privat'" in score("lucky").err


def test_parallel_entries_are_all_kept(score, standings):
    answers, file = open_answers("bikes", Path("answers.csv")), Path("lucky.csv")
    predictions = answers.predictions(file)
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: PracticeLeaderboard(answers).enter(f"team {n}", file, predictions),
                range(16),
            )
        )
    assert len(standings()) == 16


def test_a_failed_write_keeps_the_earlier_entries(score, standings, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    score("lucky", "--name", "Red")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert score("steady", "--name", "Blue").code == 2
    assert standings() == [(1, "Red", 1)]


@pytest.mark.parametrize(("text", "message"), [('{"format": 2}', "format 2"), ("{", "damaged")])
def test_a_board_that_cannot_be_read_is_not_replaced(score, text, message):
    score("lucky", "--name", "Red")
    (stored,) = Path().glob("leaderboard-*")
    stored.write_text(text)
    assert message in score("steady", "--name", "Blue").err
    assert stored.read_text() == text


def test_format_1_is_read_and_added_to(score, standings):
    """The folder holds generated answers, and two entries that were scored on them."""
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    assert standings("--private") == [(1, "Blue", 0.75), (2, "Red", 0.25)]
    assert score("hidden", "--name", "Tan", "--json").json["rank"] == 3

"""The fits are real, and the clock is simulated, so no test depends on the machine's speed."""

from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from competition import add, cv, example, load
from competition.ensemble.auto import budget, members, scheduler, search, session
from competition.runs.cross_validation import CrossValidation, predict_test
from competition.runs.export import write_submission
from competition.runs.folds import make_folds
from competition.runs.model_spec import make_spec
from competition.runs.store import Store
from models.search.portfolio import portfolio as search_portfolio
from tests.competition.made_runs import make_data, with_metric

pytestmark = pytest.mark.usefixtures("one_penalty", "few_resamples")

STORE = Store(Path("submissions/runs"))
KEYS = (
    'task = "binary"\nid = "id"\ntarget = "late"\ncategories = ["carrier", "note"]\n'
    'numbers = ["from_x", "from_y", "to_x", "to_y"]\ntime = "ordered"\nsplit = "random"\n'
    'model = "linear"\n'
)


def portfolio(rows, y, context):
    return [("linear", {}), ("lightgbm", {"n_estimators": 30})]


class Simulated:
    """Workers whose fits take `seconds(fit)` on their own clock, with Ctrl-C after `limit`."""

    def __init__(self, slots=2, seconds=lambda fit: 10, limit=None):
        self.slots, self.seconds, self.limit = slots, seconds, limit
        self.now, self.fits, self.used, self.running = 0.0, [], [], {}

    @property
    def jobs(self):
        return self.slots

    def combined(self):
        return self

    @contextmanager
    def pool(self, data):
        self.data = data
        yield self

    def submit(self, function, fit, slot):
        if len(self.fits) == self.limit:
            raise KeyboardInterrupt
        assert slot not in [job[-1] for job in self.running.values()]
        self.fits.append(fit)
        self.used.append(slot)
        future, seconds = Future(), float(self.seconds(fit))
        self.running[future] = (self.now + seconds, seconds, function, fit, slot)
        return future

    def wait(self, futures, timeout, when):
        future = min(futures, key=lambda one: self.running[one][0])
        if self.running[future][0] > self.now + timeout:
            self.now += timeout
            return set(), futures
        self.now, seconds, function, fit, _ = self.running.pop(future)
        try:
            future.set_result(function(self.data, fit, 1)._replace(seconds=seconds))
        except Exception as error:
            future.set_exception(error)
        return {future}, None


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(search, "MAX_TRIALS", 4)
    monkeypatch.setattr(search, "EXTRA_SEEDS", 1)
    monkeypatch.setattr(search, "SPARE_STUDIES", 0)
    (example("c", rows=300) / "contest.toml").write_text(KEYS)
    data = load("c")
    return replace(data, contest=replace(data.contest, portfolio=f"{__name__}:portfolio"))


@pytest.fixture
def run(monkeypatch):
    def run(data, workers=None, seconds=1e6, store=STORE, split=None, **options):
        workers = workers or Simulated()
        monkeypatch.setattr(scheduler, "wait", workers.wait)
        for module in (budget, members, scheduler):
            monkeypatch.setattr(module, "monotonic", lambda: workers.now)
        folds = make_folds(data, 3, split)
        return session.auto(data, folds, workers, workers.now, seconds, store=store, **options)

    return run


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(search, "TUNED_MODELS", 0)


@pytest.fixture
def true_costs(monkeypatch):
    """Models estimate the ten seconds that a simulated fit takes."""
    monkeypatch.setattr(CrossValidation, "cost", 10)


def names(blend):
    return sorted(member["name"] for member in blend.info.scores["members"])


def submitted(data):
    return predict_test(data, make_spec(data.contest)).test.values


def test_members_are_runs_own_ones_join_and_a_second_call_goes_on(data, run):
    own = cv(data, "linear", {"C": 0.01}, folds=3)
    first = run(data)
    joined = {member["run"] for member in first.info.scores["members"]}
    assert own.info.id in joined
    assert joined == {info.id for info in STORE.infos("c")} - {first.info.id}
    again = run(data, workers := Simulated())
    assert again.info.id == first.info.id and len(workers.fits) <= 2
    assert write_submission(data, again, Path("out.csv")).rows == 100


@pytest.mark.parametrize("split", ["random", "time"])
def test_every_run_that_the_search_makes_is_marked_as_tuned_on_the_first_fold(
    data, run, monkeypatch, split
):
    monkeypatch.setattr(search, "MAX_TRIALS", 10)  # so that one wins
    run(data, split=split)
    marks = {info.label: info.tuned_on for info in STORE.infos("c") if info.kind == "model"}
    assert marks.pop("linear") == marks.pop("lightgbm n_estimators=30") == []
    assert any("seed=" in label for label in marks) and any("seed=" not in label for label in marks)
    assert all(folds == [0] for folds in marks.values())


def test_the_result_does_not_depend_on_the_workers_or_the_order_in_which_fits_end(data, run):
    random = np.random.default_rng(0)
    uneven = Simulated(3, lambda fit: random.uniform(1, 100))
    one, three = (run(data, workers, store=None) for workers in (Simulated(1), uneven))
    assert len(names(one)) > 2 and names(one) == names(three)
    assert np.array_equal(one.test.values, three.test.values)


def test_an_earlier_cv_of_a_member_does_not_change_the_file(data, run, no_search):
    cv(data, "linear", folds=3)
    assert np.array_equal(run(data).test.values, run(data, store=None).test.values)


def test_named_models_confine_the_blend(data, run):
    cv(data, "linear", folds=3)
    assert {name.split()[0] for name in names(run(data, models=["lightgbm"]))} == {"lightgbm"}


def test_workers_stay_busy_and_keep_their_folds(data, run, no_search):
    run(data, workers := Simulated(3), split="time")
    assert (len(workers.fits), workers.now) == (8, 30)
    run(data, workers := Simulated(2), store=None)
    rows = [fit.valid_mask.tobytes() for fit in workers.fits[1:]]
    assert len(set(zip(rows, workers.used[1:], strict=True))) < len(rows)


def test_trials_leave_out_the_test_rows_and_an_undefined_score_never_wins(data, run, monkeypatch):
    monkeypatch.setattr(search, "EXTRA_SEEDS", 0)
    workers, metric = Simulated(), data.contest.find_metric("logloss")
    wait = workers.wait

    def spoil_trials(*arguments):
        running = dict(workers.running)
        done, rest = wait(*arguments)
        for future in done:
            fit = running[future][3]
            if fit.valid_mask is not None and not fit.test_too:
                future.result()[0].values[:] = np.nan
        return done, rest

    workers.wait = spoil_trials
    made = run(with_metric(data, metric.name), workers)
    assert sum(not fit.test_too for fit in workers.fits) == 2 * 4
    assert names(made) == ["lightgbm n_estimators=30", "linear"]


def test_no_trial_starts_unless_a_run_can_follow_it(data, run, true_costs):
    run(data, workers := Simulated(1), 85, store=None)
    assert len(workers.fits) == 6  # the portfolio's, though two more would fit


def test_an_interrupt_loses_only_the_fit_in_hand(data, run, no_search):
    with pytest.raises(KeyboardInterrupt):
        run(data, Simulated(1, limit=5))
    assert [info.model for info in STORE.infos("c")] == ["linear"]
    run(data, workers := Simulated())
    assert len(workers.fits) == 1


def test_a_model_that_fails_is_named_and_skipped(data, run, caplog, no_search):
    Path("bad.py").write_text("class M:\n def fit(self, x, y): 1 / 0\n def predict(self, x): ...")
    assert run(data, models=["bad.py:M", "linear"]).info.model == "linear"
    assert "Skipped bad.py:M" in caplog.text and "ZeroDivisionError" in caplog.text
    assert "did not finish" not in caplog.text


@pytest.mark.parametrize("seconds", [1e-9, 7])
def test_without_time_for_one_fit_it_gives_the_baseline_and_says_so(data, run, caplog, seconds):
    made = run(data, workers := Simulated(), seconds)
    assert made.info.model == "baseline" and "time was too short" in caplog.text
    assert workers.now <= seconds + 2
    assert write_submission(data, made, Path("out.csv")).rows == 100


def test_the_first_fit_may_overrun_by_the_start_of_a_worker(data, run, true_costs):
    made = run(data, workers := Simulated(1), 9)
    assert np.array_equal(made.test.values, submitted(data)) and len(workers.fits) == 1


@pytest.mark.parametrize("metric", ["auc", "f1"])
@pytest.mark.parametrize("split", ["random", "time"])
@pytest.mark.parametrize("folds", [0, 1, 2])
def test_a_deadline_during_a_fit_leaves_the_file_of_submission(
    data, run, monkeypatch, folds, split, metric
):
    monkeypatch.setattr(CrossValidation, "cost", 12)
    data = with_metric(data, metric)
    data = replace(data, contest=replace(data.contest, split=split))
    made = run(data, workers := Simulated(1), seconds := 15 + 10 * folds)
    assert workers.running and workers.now < seconds
    assert np.array_equal(made.test.values, submitted(with_metric(data, "auc")))
    assert made.info.scores["partial"] == {"folds": folds, "of": 3}
    assert len(made.info.scores.get("folds", [])) == folds and np.isnan(made.score) == (folds == 0)
    assert write_submission(data, made, Path("out.csv")).rows == 100
    run(data, workers := Simulated(1), 15 + 10 * (2 - folds))
    assert STORE.infos("c")[-1].model == "linear" and len(workers.fits) == 3 - folds


@pytest.mark.parametrize(("slowest", "partial"), [(10, None), (15, {"folds": 2, "of": 3})])
def test_folds_that_should_finish_need_no_fit_on_all_rows(data, run, true_costs, slowest, partial):
    made = run(data, workers := Simulated(1, lambda fit: slowest), 35)
    assert all(fit.valid_mask is not None for fit in workers.fits)
    assert made.info.model == "linear" and made.info.scores.get("partial") == partial


@pytest.mark.parametrize(("default", "winner"), [("linear", "linear"), ("baseline", "lightgbm")])
def test_a_complete_run_replaces_the_unfinished_default_only_if_better(data, run, default, winner):
    data = replace(data, contest=replace(data.contest, model=default))
    cv(data, "lightgbm", {"n_estimators": 1, "num_leaves": 2, "formulas": 0}, folds=3)
    assert run(data, Simulated(1), 25).info.model == winner


def test_a_model_that_cannot_finish_is_not_started(data, run, monkeypatch, caplog, no_search):
    cost = property(lambda job: 1000 if job.spec.name == "lightgbm" else 10)
    monkeypatch.setattr(CrossValidation, "cost", cost)
    monkeypatch.setattr("models.tabular.gbdt.LightGBM.timed_cost", True)
    assert run(data, workers := Simulated(1), 500).info.model == "linear"
    assert len(workers.fits) == 3 and "1 of the 2 models did not finish" in caplog.text
    assert "alone would take about 3000 s more" in caplog.text


def test_a_quick_model_stands_in_when_the_default_has_no_time(tmp_path, run, monkeypatch):
    data = make_data(tmp_path, "xbox", 200)
    assert search_portfolio(data.train, data.labels, data.context())[0] == ("query-nb", {})
    cost = property(lambda job: 1 if job.spec.name == "query-nb" else 30)
    monkeypatch.setattr(CrossValidation, "cost", cost)
    workers = Simulated(1, lambda fit: 1 if type(fit.model).__name__.startswith("Query") else 30)
    assert run(data, workers, 20, store=None).info.model == "query-nb"
    workers = Simulated(1, workers.seconds)
    assert run(data, workers, 40, store=None).info.model == "rerank"


def test_shuffled_labels_report_chance(data, run):
    shuffled = (replace(data, labels=data.labels.shuffle(seed)) for seed in range(3))
    assert abs(np.mean([run(one, store=None).score for one in shuffled]) - 0.5) < 0.05


def test_a_named_model_of_the_users_own_is_never_stale(data, run):
    Path("m.py").write_text(
        "class M:\n def fit(self, x, y): ...\n"
        " def predict(self, x): return abs(int(open('flip').read()) - x.note.str.contains('farm'))"
    )
    scores = []
    for flip in "01":
        Path("flip").write_text(flip)
        scores.append(run(data, models=["m.py:M"]).score)
    assert scores[0] > 0.5 > scores[1]


def test_runs_with_replaced_or_unused_features_are_left_out(data, run, caplog, no_search):
    def with_features(code):
        Path("f.py").write_text(f"def add(rows): return rows.assign(new={code})")
        return load(data.contest, features="f.py:add")

    old = cv(with_features("rows.to_x"), "extra-trees", {"n_estimators": 5}, folds=3).info.id
    mended = run(with_features("rows.to_x - rows.from_x"))
    assert names(mended) == ["lightgbm n_estimators=30 +add", "linear", "linear +add"]
    assert f"earlier version of f.py: {old}" in caplog.text
    assert names(run(data)) == ["lightgbm n_estimators=30", "linear"]
    assert "which are not in use" in caplog.text


def test_a_run_with_the_same_features_joins_though_a_reference_goes_first(data, run, no_search):
    data = replace(data, contest=replace(data.contest, model="lightgbm"))
    data = load(data.contest, features=lambda rows: rows.assign(new=rows.to_x - rows.from_x))
    cv(data, "extra-trees", {"n_estimators": 5}, folds=3)
    assert "extra-trees n_estimators=5 +<lambda>" in names(run(data))


def test_leaky_features_are_found_and_left_out_on_the_first_call(data, run, caplog, no_search):
    labels = dict(zip(data.train["id"], data.labels, strict=True))
    leaky = load(data.contest, features=lambda rows: rows.assign(new=rows["id"].map(labels)))
    assert run(leaky).info.label == "linear" and "too good" in caplog.text


def test_a_marked_run_is_no_fallback_when_time_is_short(data, run):
    ids, labels = data.ids(), data.labels.cast(float)
    add(
        data,
        pl.DataFrame({"id": ids, "prediction": 0.9 * labels}),
        folds=3,
        name="leaky",
        test=pl.DataFrame({"id": data.ids(test=True), "prediction": 0.5}),
    )
    assert run(data, Simulated(1), 25).info.model == "linear"


@pytest.mark.parametrize(("seconds", "pools"), [(15, ["combined", "split"]), (1000, ["split"])])
def test_the_first_fit_gets_all_the_cores_if_time_is_short(
    data, run, monkeypatch, no_search, seconds, pools
):
    class Cores(Simulated):
        def combined(self):
            opened.append("combined")
            return self

        @contextmanager
        def pool(self, data):
            self.data = data
            if self.fits or not opened:
                opened.append("split")
            yield self

    monkeypatch.setattr(CrossValidation, "cost", 10)
    opened = []
    workers = Cores(2, lambda fit: 10 if opened == ["combined"] else 20)
    made = run(data, workers, seconds, store=None)
    assert opened == pools and made.info.model != "baseline"


def test_a_named_model_with_leaky_features_is_marked_on_the_first_call(data, run, no_search):
    labels = dict(zip(data.train["id"], data.labels, strict=True))
    leaky = load(data.contest, features=lambda rows: rows.assign(new=rows["id"].map(labels)))
    made = run(leaky, models=["extra-trees"])
    assert made.info.model == "extra-trees" and "too good" in made.doubts[0]


def test_a_named_model_that_leaks_stays_out_of_the_blend(data, run, no_search):
    labels = dict(zip(data.train["id"], data.labels, strict=True))

    class Leaky:
        def fit(self, rows, y):
            return self

        def predict(self, rows):
            return rows["id"].map(labels).fillna(0.5).to_numpy(float) * 0.9

    made = run(data, models=[Leaky, "linear"])
    assert made.info.model == "linear" and not made.doubts


@pytest.mark.parametrize("seconds", [55, 75])
def test_leaky_features_are_not_submitted_when_time_is_short(data, run, monkeypatch, seconds):
    monkeypatch.setattr(CrossValidation, "cost", 1)
    labels = dict(zip(data.train["id"], data.labels, strict=True))
    contest = replace(data.contest, model="extra-trees")
    leaky = load(contest, features=lambda rows: rows.assign(new=rows["id"].map(labels)))
    workers = Simulated(1, lambda fit: 1 if type(fit.model).__name__ == "Linear" else 15)
    made = run(leaky, workers, seconds)
    assert made.info.label == "linear" and not made.doubts


@pytest.mark.parametrize(("seconds", "model"), [(32, "rerank"), (25, "query-nb")])
def test_time_for_a_blend_is_not_taken_from_the_default_model(
    tmp_path, run, monkeypatch, seconds, model
):
    monkeypatch.chdir(tmp_path)
    data = make_data("data", "xbox", 200)
    cost = property(lambda job: 1 if job.spec.name == "query-nb" else 6)
    monkeypatch.setattr(CrossValidation, "cost", cost)
    monkeypatch.setattr(budget.Budget, "_to_blend", lambda *_: 20)
    cv(data, "query-nb", {"neighbours": 1}, folds=3)
    workers = Simulated(2, lambda fit: 1 if type(fit.model).__name__.startswith("Query") else 30)
    assert run(data, workers, seconds).info.model == model


def test_the_search_keeps_the_time_limit_after_a_leaky_default_is_left_out(data, run, monkeypatch):
    monkeypatch.setattr(search, "MAX_TRIALS", 150)
    monkeypatch.setattr(CrossValidation, "cost", 1)
    labels = dict(zip(data.train["id"], data.labels, strict=True))
    leaky = load(data.contest, features=lambda rows: rows.assign(new=rows["id"].map(labels)))
    made = run(leaky, workers := Simulated(1, lambda fit: 1), 30, split="time")
    assert not made.doubts and 22 < workers.now <= 30


def test_later_runs_give_half_of_their_test_predictions_to_a_fit_on_all_rows(
    data, run, monkeypatch, no_search
):
    def tests():
        return {one.info.model: one.test.values for one in Store(folder).runs("c")}

    run(data, store=Store(folder := Path("folds")))
    of_folds = tests()
    monkeypatch.setattr(session, "QUICK_JOBS", 1)
    run(data, store=Store(folder := Path("both")))
    whole = predict_test(data, make_spec(data.contest, "lightgbm", {"n_estimators": 30})).test
    assert np.array_equal(tests()["linear"], of_folds["linear"])
    np.testing.assert_allclose(tests()["lightgbm"], (of_folds["lightgbm"] + whole.values) / 2, 1e-5)


def test_without_time_to_blend_it_says_so(data, run, caplog, no_search):
    assert run(data).info.kind == "blend" and "to blend" not in caplog.text
    assert run(data, seconds=1e-9).info.kind == "model" and "best of 2 runs" in caplog.text


def test_named_runs_are_shown_by_their_names(data, run, caplog, no_search):
    caplog.set_level("INFO", "podium")
    Path("m.py").write_text("from sklearn.naive_bayes import GaussianNB as M")
    cv(data, "linear", {"C": 0.01}, folds=3, name="stored")
    cv(data, "m.py:M", folds=3, name="repeated")
    caplog.clear()
    made = run(data, models=["m.py:M", "linear"])
    assert {"stored", "repeated"} < set(names(made))
    assert any("best so far" in line and line.endswith("repeated") for line in caplog.messages)


@pytest.mark.parametrize("place", ["constructor", "fit", "last fit"])
def test_a_failing_trial_of_a_users_model_loses_only_itself(data, run, caplog, monkeypatch, place):
    monkeypatch.setattr(search, "MAX_TRIALS", 8)

    class Fussy:
        search_space = {"power": (0.0, 1.0)}  # noqa: RUF012

        def __init__(self, power=0.0):
            self.power = power
            self.check("constructor")

        def fit(self, rows, y):
            self.check("last fit" if len(rows) == 300 else "fit")

        def predict(self, rows):
            distance = np.hypot(rows.to_x - rows.from_x, rows.to_y - rows.from_y).fillna(0)
            return (distance.rank(pct=True).to_numpy() - 0.5) * bool(self.power) / 2 + 0.5

        def check(self, at):
            if at == place and self.power > 0.5:  # as the first two trials are
                raise ValueError("too strong")

    run(data, models=[Fussy])
    assert caplog.text.count("that fail are skipped") == 1 and "too strong" in caplog.text
    stored = {info.parameters["power"] for info in STORE.infos("c") if info.model == "Fussy"}
    assert 0 < max(stored) <= 0.5

"""The bike report's experiments, with its choice of terms done both without and with the leak."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from competition.contests.bikes import is_bikes
from competition.contests.bikes.study.trials import (
    KERNELS,
    BikeTrial,
    Sample,
    TrialResult,
    draw,
    run,
)
from competition.contests.study import Findings, Plan, ResultTable, Rows, line_chart
from competition.core.dataset import Dataset
from models.ads.report.terms import document_frequency, information_gain, ranked_terms
from models.errors import InputError, unknown

# The accuracies in the report's Tables 1 and 2, on its own 600 ads.
REPORTED = {
    "random": 0.487,
    "nb-title": 0.607,
    "nb-body": 0.577,
    "svm-title": 0.600,
    "svm-body": 0.587,
    "svr-title": 0.623,
    "svr-body": 0.617,
    "svm-title-ig": 0.757,
    "svm-body-ig": 0.803,
    "svr-title-ig": 0.793,
    "svr-body-ig": 0.833,
}
ADS, MAX_LEAVE_ONE_OUT, MAX_KERNEL_ADS = 600, 1000, 2000
TOP_TERMS = 10
COSTS = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)
SHARES = (0.4, 0.6, 0.8, 1.0)
SIZES = (1, 5, 15, 45, 150, 500, 1500, 5000)
LABELS = {"real": False, "shuffled": True}
INSIDE, BEFORE = "inside the folds", "before splitting (LEAKS)"
# Each figure's x axis and line styles. In the last, red leaks and dashes are for shuffled labels.
FIGURES = {
    "sweep-of-c": ("C", "log", ["o-"]),
    "learning-curves": ("share of the training rows", "linear", ["o-"]),
    "number-of-terms": ("terms kept", "log", ["C0o-", "C3o-", "C0o--", "C3o--"]),
}


def study(data: Dataset, plan: Plan) -> Findings:
    if not data.contest.roles.text:
        raise InputError(f"The report's methods read text, and {data.contest.name} has none.")
    plan.check_figures(FIGURES, data)
    size = ADS if plan.sample is None else plan.sample or len(data.train)
    sample = draw(data, size, plan.folds, plan.seed)
    offered = [name for name in REPORTED if "body" in sample.counts or "body" not in name]
    for name in plan.models:
        if name not in offered:
            raise unknown("model of the study", name, offered)
    experiments = Experiments(
        sample, [name for name in offered if name in (plan.models or offered)]
    )
    trials = experiments.trials()
    finished = tqdm(
        plan.workers.map(run, sample, trials), "study", len(trials), leave=False, disable=None
    )
    experiments.results = dict(zip(trials, finished, strict=True))
    costs, learning, terms = experiments.costs(), experiments.learning(), experiments.terms()
    tables = [experiments.table_1(), costs, learning, experiments.table_2(), experiments.leak()]
    tables += [terms, experiments.top_terms(), experiments.kernels()]
    figures = []
    for name, table in zip(FIGURES, (costs, learning, terms), strict=True):
        if plan.figures and table.rows:
            label, scale, styles = FIGURES[name]
            chart = line_chart(table, styles, xlabel=label, xscale=scale, ylabel="accuracy")
            figures.append(plan.save(chart, name, data))
    return Findings([table for table in tables if table.rows], figures)


class Experiments:
    results: dict[BikeTrial, TrialResult]

    def __init__(self, sample: Sample, models: list[str]) -> None:
        self.sample, self.models, self.ads = sample, models, len(sample.data.train)
        self.is_bikes = is_bikes(sample.data.contest)
        self.pruned = [name for name in models if name.endswith("-ig")]
        self.plain = [name for name in models if name not in self.pruned]
        self.learners = [name for name in self.plain if name != "random"]
        self.svms = [name for name in self.plain if name.startswith("sv")]
        self.kernel_svms = [name for name in self.plain if name.startswith("svm")]

    def trials(self) -> list[BikeTrial]:
        trials = [self._as_reported(name) for name in self.models]
        trials += [BikeTrial(name, C=cost) for name in self.svms for cost in COSTS]
        trials += [self._with_kernel(name, k) for name in self.kernel_svms for k in KERNELS]
        trials += [BikeTrial(name, share=share) for name in self.learners for share in SHARES]
        for name in self.pruned:
            for shuffled in LABELS.values():
                trials += [BikeTrial(name, shuffled=shuffled), *self._sweep(name, shuffled, False)]
                trials += self._sweep(name, shuffled, True)
        return list(dict.fromkeys(trials))

    def table_1(self) -> ResultTable:
        rate = self.sample.y().mean()
        notes = [
            f"Predicting the majority class scores {max(rate, 1 - rate):.3f}. The "
            f"standard error of an accuracy is about {0.5 / np.sqrt(self.ads):.3f}."
        ]
        if self.is_bikes:
            notes.append("`report` is the report's accuracy, on other ads.")
        rows = [self._row(self._as_reported(name), name) for name in self.plain]
        return ResultTable(f"Table 1: all terms, on {self.ads:,} ads", rows, notes)

    def table_2(self) -> ResultTable:
        rows: Rows = []
        for name in self.pruned:
            rows += [
                self._row(self._as_reported(name), name, False) | {"terms chosen": INSIDE},
                self._row(self._best_leak(name, False), name) | {"terms chosen": BEFORE},
            ]
        note = "LEAKS: the validation ads helped to choose the terms. Only this study does that."
        return ResultTable("Table 2: terms pruned by information gain", rows, [note])

    def leak(self) -> ResultTable:
        rows: Rows = [
            {
                "model": name,
                "labels": labels,
                "all terms": self._accuracy(self._sweep(name, shuffled, False)[-1]),
                INSIDE: (honest := self._accuracy(BikeTrial(name, shuffled=shuffled))),
                BEFORE: (leaking := self._accuracy(self._best_leak(name, shuffled))),
                "added by the leak": leaking - honest,
            }
            for labels, shuffled in LABELS.items()
            for name in self.pruned
        ]
        note = "On shuffled labels, only a leak beats the majority class by more than noise."
        return ResultTable(
            "The leak: accuracy by where the terms are chosen, on one set of folds", rows, [note]
        )

    def costs(self) -> ResultTable:
        rows: Rows = [
            {"C": cost} | {name: self._accuracy(BikeTrial(name, C=cost)) for name in self.svms}
            for cost in COSTS
        ]
        return ResultTable("The sweep of C: accuracy", rows if self.svms else [])

    def kernels(self) -> ResultTable:
        rows: Rows = [
            {"model": name} | {k: self._accuracy(self._with_kernel(name, k)) for k in KERNELS}
            for name in self.kernel_svms
        ]
        note = f"Kernels are slow, so each fit here uses at most {MAX_KERNEL_ADS:,} ads."
        notes = [note] if self.ads > MAX_KERNEL_ADS else []
        return ResultTable("The SVM's kernels: accuracy at C=100", rows, notes)

    def learning(self) -> ResultTable:
        rows: Rows = [
            {
                "model": name,
                "share": share,
                "training accuracy": self.results[BikeTrial(name, share=share)].training_accuracy,
                "test accuracy": self._accuracy(BikeTrial(name, share=share)),
            }
            for name in self.learners
            for share in SHARES
        ]
        return ResultTable("Learning curves: accuracy by the share of the training rows used", rows)

    def terms(self) -> ResultTable:
        rows: Rows = []
        for name in self.pruned:
            sweeps = {
                f"{labels}: {where}": self._sweep(name, shuffled, leak)
                for labels, shuffled in LABELS.items()
                for where, leak in (("inside", False), ("before (LEAKS)", True))
            }
            for trials in zip(*sweeps.values(), strict=True):
                scores = dict(zip(sweeps, map(self._accuracy, trials), strict=True))
                rows.append({"model": name, "terms": self.results[trials[0]].terms, **scores})
        return ResultTable("Accuracy against the number of terms, by labels and procedure", rows)

    def top_terms(self) -> ResultTable:
        rows: Rows = []
        y = self.sample.y()
        for part, counts in self.sample.counts.items():
            gains, frequency = information_gain(counts, y), document_frequency(counts)
            positive = document_frequency(counts[y == 1])
            rows += [
                {
                    "text": part,
                    "term": str(self.sample.terms[part][i]),
                    "gain in bits": float(gains[i]),
                    "ads": int(frequency[i]),
                    "share positive": float(positive[i] / frequency[i]),
                }
                for i in ranked_terms(counts, y)[:TOP_TERMS]
            ]
        note = "Ranked on the whole sample, to describe it. Some are here by chance."
        return ResultTable("The top terms by information gain", rows, [note])

    def _as_reported(self, name: str) -> BikeTrial:
        return BikeTrial(
            name, leave_one_out=name.startswith(("nb", "svr")) and self.ads <= MAX_LEAVE_ONE_OUT
        )

    def _with_kernel(self, name: str, kernel: str) -> BikeTrial:
        return BikeTrial(name, kernel=kernel, share=min(1.0, MAX_KERNEL_ADS / self.ads))

    def _sweep(self, name: str, shuffled: bool, leak: bool) -> list[BikeTrial]:
        """Each number of terms, and last all of them."""
        every = BikeTrial(name.removesuffix("-ig"), shuffled=shuffled)
        known = len(self.sample.terms[name.split("-")[1]])
        return [*(replace(every, terms=n, leak=leak) for n in SIZES if n < 0.9 * known), every]

    def _best_leak(self, name: str, shuffled: bool) -> BikeTrial:
        """As the report reads: the number of terms that scores best on the scored ads."""
        return max(self._sweep(name, shuffled, True), key=self._accuracy)

    def _accuracy(self, trial: BikeTrial) -> float:
        return self.results[trial].scores["accuracy"]

    def _row(self, trial: BikeTrial, name: str, reported: bool = True) -> dict[str, object]:
        result = self.results[trial]
        report = {"report": REPORTED[name] if reported else None} if self.is_bikes else {}
        how = "leave-one-out" if trial.leave_one_out else f"{self.sample.folds.count}-fold"
        return {"model": name, **result.scores, **report, "terms": result.terms, "validation": how}

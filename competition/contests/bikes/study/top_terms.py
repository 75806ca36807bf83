"""The terms that say most about the label."""

from competition.contests.bikes.study.trials import Sample
from competition.contests.study import ResultTable
from models.ads.report.terms import document_frequency, information_gain, ranked_terms


def top_terms(sample: Sample, limit: int = 10) -> ResultTable:
    rows: list[dict[str, object]] = []
    y = sample.y()
    for part, counts in sample.counts.items():
        gains, frequency = information_gain(counts, y), document_frequency(counts)
        positive = document_frequency(counts[y == 1])
        rows += [
            {
                "text": part,
                "term": str(sample.terms[part][i]),
                "gain in bits": float(gains[i]),
                "ads": int(frequency[i]),
                "share positive": float(positive[i] / frequency[i]),
            }
            for i in ranked_terms(counts, y)[:limit]
        ]
    note = "Ranked on the whole sample, to describe it. Some are here by chance."
    return ResultTable("The top terms by information gain", rows, [note])

"""Binary models that read a row as a classified ad, with a title, a body, a price and a seller."""

from models.base import Entry, serving

SUPPORT_VECTORS = {"SVM": "models.ads.report.svm:AdSVM", "SVR": "models.ads.report.svm:AdSVR"}

ENTRIES = {
    "stack": Entry(
        "models.ads.stack:Stack",
        "Logistic regression and LightGBM on text, numbers and earlier ads, blended and calibrated",
    ),
    "ad-kernel": Entry(
        "models.ads.kernel:AdKernel", "Kernel logistic regression on stack's features and the text"
    ),
    "ad-lightgbm": Entry(
        "models.ads.gbdt:AdLightGBM",
        "lightgbm on stack's features",
        {"extra_trees": True, "pairs": 0, "formulas": 0},
    ),
    "random": Entry("models.ads.report.random_baseline:RandomBaseline", "A seeded random guess"),
    **{
        f"nb-{text}": Entry(
            "models.ads.report.naive_bayes:AdNaiveBayes",
            f"Multinomial naive Bayes on the {text}'s terms",
            {"text": text},
        )
        for text in ("title", "body")
    },
    **{
        f"{method.lower()}-{text}{suffix}": Entry(
            location,
            f"Linear {method} on the {text}'s tf-idf{pruning}",
            {"text": text, "prune": bool(pruning)},
        )
        for suffix, pruning in (("", ""), ("-ig", ", pruned by information gain"))
        for method, location in SUPPORT_VECTORS.items()
        for text in ("title", "body")
    },
}
MODELS = serving(("binary",), ENTRIES)

"""Models for any table: binary, multiclass, multilabel or regression."""

from models.base import Entry, serving

ENTRIES = {
    "baseline": Entry("models.tabular.base:Baseline", "The class shares, or the mean"),
    "linear": Entry(
        "models.tabular.linear:Linear",
        "Logistic or ridge regression on splines, one-hot categories and tf-idf text",
    ),
    "lightgbm": Entry(
        "models.tabular.gbdt:LightGBM",
        "Gradient-boosted trees with early stopping, target encodings and text scores",
    ),
    "extra-trees": Entry("models.tabular.extra_trees:ExtraTrees", "Extremely randomised trees"),
    "mlp": Entry("models.tabular.mlp:MLP", "A neural network with early stopping"),
    "gaussian-process": Entry(
        "models.tabular.gaussian_process:GaussianProcess",
        "A kernel method that weighs each feature, for small tables",
    ),
    "transformer": Entry(
        "models.tabular.transformer:Transformer",
        "A pretrained encoder, fine-tuned on one text or a pair (needs the extra finetune)",
    ),
}
MODELS = serving(("binary", "multiclass", "multilabel", "regression"), ENTRIES)

"""Models that give a row's chance of being positive."""

from models.entry import Entry

MODELS = {
    "random": Entry("models.binary.guess:Guess", "A seeded random guess"),
    **{
        f"nb-{text}": Entry(
            "models.binary.naive_bayes:NaiveBayes",
            f"Multinomial naive Bayes on the {text}'s terms",
            {"text": text},
        )
        for text in ("title", "body")
    },
}

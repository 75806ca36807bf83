"""Models that rank items for a query."""

from models.base import Entry, serving

LINEAR, SVM = "models.search.report.linear", "models.search.report.svm"

ENTRIES = {
    "rerank": Entry(
        "models.search.rerank.model:Rerank",
        "Candidates from similar queries, reordered by neural networks, with time and sessions",
    ),
    "embedding": Entry(
        "models.search.embedding.model:Embedding",
        "A neural network that learns vectors for the query's parts, the session and the items",
    ),
    "query-nb": Entry(
        "models.search.query_nb:QueryNB",
        "The report's final system: query match, nearest query, catalog names, date; and spelling",
    ),
    "query-exact-nb": Entry(
        "models.search.query_nb:QueryNB",
        "Naive Bayes on the query's concatenated words and on its numbers",
        {"nearest": False, "names": False, "date": False, "spelling": False},
    ),
    "popular": Entry("models.search.base:Popular", "The most clicked items of the category"),
    "letters-nb": Entry(f"{LINEAR}:NaiveBayes", "Multinomial naive Bayes on character counts"),
    "letters-logistic": Entry(
        f"{LINEAR}:Logistic", "One-versus-rest logistic regression on character counts", {"C": 3}
    ),
    "bigrams-logistic": Entry(
        f"{LINEAR}:Logistic",
        "Logistic regression on characters and their ordered pairs",
        {"features": "letters+bigrams"},
    ),
    "letters-date-logistic": Entry(
        f"{LINEAR}:Logistic",
        "Logistic regression on characters and date bins",
        {"features": "letters+date", "C": 3},
    ),
    "letters-softmax": Entry(
        f"{LINEAR}:Softmax",
        "Softmax regression on characters and date bins",
        {"features": "letters+date"},
    ),
    "letters-svm": Entry(f"{SVM}:SVM", "One-versus-rest linear SVM on characters, by margin"),
    "letters-svm-rbf": Entry(
        f"{SVM}:KernelSVM", "SVM on characters with a Gaussian kernel (Nyström's approximation)"
    ),
    "letters-svm-platt": Entry(
        f"{SVM}:PlattSVM", "Linear SVM on characters, with margins calibrated out of fold"
    ),
    "words-logistic": Entry(
        f"{LINEAR}:Logistic", "Logistic regression on binary words", {"features": "words", "C": 5}
    ),
    "words-svm": Entry(f"{SVM}:SVM", "Linear SVM on binary words", {"features": "words", "C": 0.3}),
    "clusters-logistic": Entry(
        f"{LINEAR}:Logistic",
        "Logistic regression on words: first the catalog's cluster, then the product in it",
        {"features": "words", "clusters": True, "C": 5},
    ),
    "clusters-svm": Entry(
        f"{SVM}:SVM",
        "Linear SVM on words: first the catalog's cluster, then the product in it",
        {"features": "words", "clusters": True, "C": 0.3},
    ),
}
MODELS = serving(("ranking",), ENTRIES)

"""The Xbox report's classifiers: any features, paired with any estimator."""

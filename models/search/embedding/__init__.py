"""A model with no counts and no candidates, so its errors differ from those of `rerank`."""

"""The default model: linear models and trees over text, features and history, blended."""

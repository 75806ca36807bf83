"""The default model: linear models and trees over text, facts and history, blended."""

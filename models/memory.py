from features.memory import release_free_memory

__all__ = ["release_free_memory"]

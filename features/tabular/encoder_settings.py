"""How a pretrained text model is meant to be run, as the files in its folder say."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

MAX_TOKENS = 512  # attention takes the square of the length, so longer texts are too slow
POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class EncoderSettings:
    """A folder that says nothing gets mean pooling and no prefix.

    Example:
        >>> _ = Path("sentence_bert_config.json").write_text('{"max_seq_length": 256}')
        >>> settings = EncoderSettings.read(Path())
        >>> settings.max_tokens, settings.pooling
        (256, 'mean')
    """

    config: dict[str, Any]  # the network's
    pooling: str
    max_tokens: int
    lower_case: bool
    query_prefix: str  # also for texts that are not compared, or are compared with their like
    document_prefix: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        """From the files of transformers and sentence-transformers in `folder`."""

        def read(name: str) -> dict[str, Any]:
            return (
                dict(json.loads((folder / name).read_bytes())) if (folder / name).exists() else {}
            )

        config, sentences = read("config.json"), read("sentence_bert_config.json")
        pooling = read("1_Pooling/config.json")
        flagged = next((mode for key, mode in POOLINGS.items() if pooling.get(key)), "mean")
        limits = (
            sentences.get("max_seq_length")
            or read("tokenizer_config.json").get("model_max_length"),
            config.get("max_position_embeddings"),
            MAX_TOKENS,
        )
        prompts = read("config_sentence_transformers.json").get("prompts") or {}
        card = (folder / "README.md").read_bytes() if (folder / "README.md").exists() else b""
        if not any(prompts.values()) and b'"query: "' in card and b'"passage: "' in card:
            prompts = {"query": "query: ", "passage": "passage: "}  # E5 names them only there
        return cls(
            config,
            pooling.get("pooling_mode", flagged),
            int(min(filter(None, limits))),
            bool(sentences.get("do_lower_case")),
            prompts.get("query") or "",
            prompts.get("document") or prompts.get("passage") or "",
        )

    @property
    def n_scores(self) -> int:
        """How many a cross-encoder gives to a pair. 0 for a model that reads one text."""
        kinds = self.config.get("architectures") or ()
        if not any(kind.endswith("ForSequenceClassification") for kind in kinds):
            return 0
        return len(self.config.get("id2label", range(2)))

    @property
    def is_bert(self) -> bool:
        """Whether `Bert` can run its published weights."""
        config = self.config
        positions = config.get("position_embedding_type", "absolute")
        return (config.get("model_type"), config.get("hidden_act"), positions) == (
            ("bert", "gelu", "absolute")
        )

    @property
    def token_seconds(self) -> float:
        """The CPU time of one token, roughly."""
        config = self.config
        return float(
            7e-11 * config.get("num_hidden_layers", 6) * config.get("hidden_size", 384) ** 2
        )

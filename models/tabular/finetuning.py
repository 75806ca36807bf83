"""Training a pretrained encoder with a linear head. It needs the extra `finetune`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl
import torch
from filelock import FileLock

from features.arrays import Array
from features.context import Context
from models.cache import cache_folder
from models.errors import InputError
from models.tabular.targets import Target

Texts = Sequence[pl.Series]  # one column, or the two of a pair
Tokens = dict[str, list[list[int]]]  # the tokenizer's ids, segments and masks of each row

MAX_TOKENS = 4_096  # in one pass, which bounds the memory; a larger batch takes several
WARM_UP = 0.1  # the share of the steps in which the learning rate rises
HEAD_RATE = 10  # the head starts from nothing, so it learns this many times faster
BASE_WIDTH = 384  # of the encoder for which rates and times are given
GPU_SECONDS = 1e-6  # as `layer_seconds`: a cautious guess, for a notebook's free GPU


def has_gpu() -> bool:
    return bool(torch.cuda.is_available())


def precision() -> torch.dtype:
    """16 bits only where the hardware has them: emulated, they are slower than 32."""
    if has_gpu():
        return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


@cache
def layer_seconds() -> float:
    """What one token takes forward through one layer. A CPU is timed, since they differ tenfold."""
    if has_gpu():
        return GPU_SECONDS
    layer = torch.nn.TransformerEncoderLayer(BASE_WIDTH, 12, 4 * BASE_WIDTH, 0.0, "gelu")
    batch, times = torch.randn(32, 32, BASE_WIDTH, requires_grad=True), []
    with _threads(1):
        for _ in range(5):
            start = time.thread_time()
            with _autocast():
                outputs = layer(batch)
            outputs.sum().backward()
            times.append(time.thread_time() - start)
    return min(times) / (3 * 32 * 32)  # the backward pass is twice the forward one


class Encoder:
    """A pretrained encoder. A linear head turns the mean of its tokens' vectors into margins.

    Args:
        folder: The model's.
        layers: How many of its first layers to keep, or 0 for all.
        frozen: The share of those, from the first, that is not trained. Nor are the embeddings.
        max_length: The tokens at which a text or a pair is cut.
    """

    def __init__(self, folder: Path, layers: int, frozen: float, max_length: int) -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()  # it would list the layers and heads that are left out
        logging.disable_progress_bar()
        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.is_encoder_decoder:
                raise ValueError("it has a decoder too")
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if self.tokenizer.pad_token is None or len(self.tokenizer) < config.vocab_size / 2:
                raise ValueError("its tokenizer is missing, or cannot pad")
            config.num_hidden_layers = min(layers or np.inf, config.num_hidden_layers)
            # Fused attention is not repeatable on a GPU, and cuDNN's gave NaN there.
            self.network, loaded = AutoModel.from_pretrained(
                folder,
                config=config,
                attn_implementation="eager",
                trust_remote_code=False,
                output_loading_info=True,
            )
            # The library would start them at random. The pooler is not used.
            if missing := [name for name in loaded["missing_keys"] if "pooler" not in name]:
                raise ValueError(f"its weights lack {min(missing)}")
        except Exception as error:  # the library has no narrower class
            raise InputError(f"Cannot load {folder} as a text encoder: {error}") from error
        self.network.float().requires_grad_(False).eval()  # dropout gained nothing in so few epochs
        lists = (part for part in self.network.modules() if isinstance(part, torch.nn.ModuleList))
        stack = max(lists, key=lambda part: sum(weights.numel() for weights in part.parameters()))
        self.trained = stack[int(frozen * len(stack)) :].requires_grad_(True)
        self.width = config.hidden_size
        # RoBERTa and its kin keep two positions for themselves.
        positions = getattr(config, "max_position_embeddings", np.inf) - 2
        self.max_length = min(max_length, self.tokenizer.model_max_length, positions)

    @property
    def usual_rate(self) -> float:
        """2e-4 for four small layers. For a whole base model, that makes the customary 3e-5."""
        return float(2e-4 * (4 / len(self.trained)) ** 0.5 * (BASE_WIDTH / self.width) ** 2)

    def fit(
        self, texts: Texts, target: Target, context: Context, epochs: int, size: int, rate: float
    ) -> None:
        """AdamW on batches of `size` rows. The learning rate rises to `rate`, and falls to 0."""
        tokens, lengths = self._tokenize(texts)
        random, self.threads = np.random.default_rng(context.seed), context.threads
        batches = [batch for _ in range(epochs) for batch in _batches(lengths, size, random)]
        self.head = torch.nn.Linear(self.width, target.n_outputs)
        with torch.no_grad():
            self.head.weight.zero_()
            self.head.bias.copy_(torch.tensor(target.link(target.prior)))
        with self._on_device():
            body, head = list(self.trained.parameters()), list(self.head.parameters())
            groups = [{"params": body}, {"params": head, "lr": HEAD_RATE * rate}]
            optimizer = torch.optim.AdamW(groups, rate, fused=True)
            schedule = torch.optim.lr_scheduler.LambdaLR(
                optimizer, lambda step: _rate_share(step, len(batches))
            )
            scaler = torch.amp.GradScaler(init_scale=2**10, enabled=precision() == torch.float16)
            for batch in context.steps(batches, "fine-tuning"):
                for rows in _passes(batch, lengths):
                    margins = self._margins(tokens, rows)
                    gradient = target.gradient(margins.numpy(force=True), rows)
                    gradient = margins.new_tensor(target.weighted(gradient, rows) / len(batch))
                    scaler.scale((margins * gradient).sum()).backward()  # has the loss's gradient
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_([*body, *head], 1.0)
                scaler.step(optimizer)
                scaler.update()
                schedule.step()
                optimizer.zero_grad()
            optimizer.state.clear()  # so that the GPU is empty for the next fit

    def margins(self, texts: Texts) -> Array:
        tokens, lengths = self._tokenize(texts)
        margins = np.empty((len(lengths), self.head.out_features))
        with self._on_device(), torch.no_grad():
            for rows in _passes(np.argsort(lengths, kind="stable"), lengths):
                margins[rows] = self._margins(tokens, rows).numpy(force=True)
        if not np.isfinite(margins).all():
            raise InputError("Fine-tuning diverged. Try --set learning_rate=1e-5.")
        return margins

    def _tokenize(self, texts: Texts) -> tuple[Tokens, Array]:
        lists = (column.to_list() for column in texts)
        tokens = dict(self.tokenizer(*lists, truncation=True, max_length=self.max_length))
        return tokens, np.array(list(map(len, tokens["input_ids"])))

    def _margins(self, tokens: Tokens, rows: Array) -> torch.Tensor:
        chosen = {name: [values[row] for row in rows] for name, values in tokens.items()}
        padded, device = self.tokenizer.pad(chosen), self.head.weight.device
        inputs = {name: torch.tensor(values, device=device) for name, values in padded.items()}
        with _autocast():
            vectors = self.network(**inputs).last_hidden_state
        mask = inputs["attention_mask"][:, :, None]
        return self.head((vectors.float() * mask).sum(1) / mask.sum(1).clamp(min=1))

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """Fits take turns on the GPU, so that each has all of its memory."""
        with ExitStack() as stack:
            stack.enter_context(_threads(self.threads))
            if has_gpu():
                stack.enter_context(FileLock(cache_folder() / "gpu.lock"))
                stack.callback(torch.cuda.empty_cache)
                for part in (self.network, self.head):
                    stack.callback(part.cpu)
            try:
                for part in (self.network, self.head):
                    part.to("cuda" if has_gpu() else "cpu")
                yield
            except torch.OutOfMemoryError:
                raise InputError(
                    "The GPU's memory is full. Choose a smaller encoder, or set batch_size lower."
                ) from None


def _batches(lengths: Array, size: int, random: np.random.Generator) -> list[Array]:
    """One epoch. Rows of about one length need little padding; the noise mixes them anew."""
    order = np.argsort(lengths * random.uniform(0.9, 1.1, len(lengths)))
    batches = np.array_split(order, ceil(len(order) / size))
    return [batches[at] for at in random.permutation(len(batches))]


def _passes(rows: Array, lengths: Array) -> Iterator[Array]:
    """The rows in order, in parts that have at most MAX_TOKENS once they are padded."""
    while len(rows):
        longest = np.maximum.accumulate(lengths[rows[:MAX_TOKENS]])
        count = max(np.sum(longest * np.arange(1, len(longest) + 1) <= MAX_TOKENS), 1)
        yield rows[:count]
        rows = rows[count:]


def _rate_share(step: int, steps: int) -> float:
    return min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1)


def _autocast() -> torch.autocast:
    dtype = precision()
    return torch.autocast("cuda" if has_gpu() else "cpu", dtype, enabled=dtype != torch.float32)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)

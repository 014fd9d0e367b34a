"""Sentence embeddings from a model in ONNX form, which needs no PyTorch."""

import logging
import unicodedata
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from appjudge.base import InputError, SetupError, argument, clip, parse_json, plural
from appjudge.datasets.task_sets.similarity import Floats
from appjudge.models.queue import OnProgress, Progress

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""sentence-transformers/all-MiniLM-L6-v2, converted to ONNX."""

_MAX_TOKENS = 256  # The limit that sentence-transformers uses for that model.
_BATCH = 8
_WEIGHTS = ("onnx/model.onnx", "model.onnx")


class Embedder:
    def __init__(self, folder: Path | None = None) -> None:
        if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
            raise SetupError("Embeddings need an extra. In appjudge's folder, run: pip install '.[embeddings]'")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self._is_default = folder is None
        folder = folder or _download()
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if not weights or not (folder / "tokenizer.json").is_file():
            raise InputError(
                f"{folder}: an embedding model's folder must hold tokenizer.json and {' or '.join(_WEIGHTS)}."
            )
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            max_tokens = _setting(folder / "sentence_bert_config.json", "max_seq_length") or _MAX_TOKENS
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
            self._tokenizer = tokenizer.compile()
            self._pools_first = bool(_setting(folder / "1_Pooling/config.json", "pooling_mode_cls_token"))
            self._session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
            self._embed([self._tokenizer.encode("A test.").ids])
        except Exception as error:  # Neither library has a narrower base for its errors.
            raise InputError(
                f"{folder}: this is not a sentence encoder that can be run ({clip(str(error), 200)}). Export it again."
            ) from None

    def vectors(self, prompts: Sequence[str], on_progress: OnProgress | None = None) -> Floats:
        """Embed each prompt as a unit vector. One that the model cannot read gets zeros, and so matches nothing."""
        encodings = [self._tokenizer.encode(prompt).ids for prompt in prompts]
        readable = [at for at, each in enumerate(encodings) if self._can_read(prompts[at], each)]
        if unread := len(prompts) - len(readable):
            logging.getLogger("appjudge").warning(
                f"The embedding model cannot read the language of {plural(unread, 'prompt')}, whose meaning was not "
                f"compared. Set {argument('embeddings')} to the folder of a multilingual model."
            )
        readable.sort(key=lambda at: len(encodings[at]))  # So that a batch needs little padding.
        vectors = np.zeros((len(prompts), self._embed([encodings[0]]).shape[1]), np.float32)
        for start in range(0, len(readable), _BATCH):
            batch = readable[start : start + _BATCH]
            vectors[batch] = self._embed([encodings[at] for at in batch])
            if on_progress:
                on_progress(Progress("sifting", start + len(batch), len(readable)))
        return vectors

    def _can_read(self, prompt: str, ids: Sequence[int]) -> bool:
        """Whether the model knows the prompt's script. All texts in an unknown script get similar embeddings."""
        if sum(token in ("[UNK]", "<unk>") for token in self._tokenizer.decode_tokens(ids)) > len(ids) / 5:
            return False
        if not self._is_default or prompt.isascii():
            return True
        is_latin = ["LATIN" in unicodedata.name(each, "") for each in prompt if each.isalpha()]
        return sum(is_latin) >= 0.8 * len(is_latin)

    def _embed(self, batch: Sequence[Sequence[int]]) -> Floats:
        ids, mask = np.zeros((2, len(batch), max(map(len, batch))), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        if states.ndim == 3:
            states = states[:, 0] if self._pools_first else (states * mask[..., None]).sum(axis=1)
        return np.asarray(states / np.linalg.norm(states, axis=1, keepdims=True), np.float32)


def _setting(file: Path, name: str) -> Any:
    try:
        return parse_json(file.read_bytes()).get(name) if file.exists() else None
    except (ValueError, AttributeError):
        raise SetupError(f"{file}: this is not a model's settings. Download the model again.") from None


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(DEFAULT_MODEL, _WEIGHTS[0])
        return Path(hf_hub_download(DEFAULT_MODEL, "tokenizer.json")).parent
    except Exception as error:  # The hub's client raises the errors of whichever HTTP library it uses.
        raise SetupError(
            f"Cannot download {DEFAULT_MODEL} from Hugging Face ({clip(' '.join(str(error).split()), 200)}). "
            f"Try again with a network, or set {argument('embeddings')} to a folder that holds a model."
        ) from None

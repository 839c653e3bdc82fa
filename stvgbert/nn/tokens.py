"""Sentences as BERT's token ids."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from tokenizers import BertWordPieceTokenizer, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from stvgbert.console import say
from stvgbert.files import read_json
from stvgbert.nn.hub import model_folder, reading_model

TOKENIZER = "tokenizer.json"


class SentenceTokenizer:
    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        self.tokenizer = tokenizer
        self.max_tokens = max_tokens
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)

    @classmethod
    def pretrained(cls, name: str, max_tokens: int) -> Self:
        folder = model_folder(name)
        if (folder / TOKENIZER).exists():
            return cls.load(folder, max_tokens)
        options = folder / "tokenizer_config.json"
        lowercase = read_json(options).get("do_lower_case", True) if options.exists() else True
        with reading_model(folder):
            wordpiece = BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lowercase)
        return cls(Tokenizer.from_str(wordpiece.to_str()), max_tokens)

    @classmethod
    def load(cls, folder: Path, max_tokens: int) -> Self:
        with reading_model(folder):
            return cls(Tokenizer.from_file(str(folder / TOKENIZER)), max_tokens)

    def save(self, folder: Path) -> None:
        (folder / TOKENIZER).write_text(self.tokenizer.to_str(), encoding="utf-8")

    def report_long(self, sentences: Sequence[str]) -> None:
        """Warn about each sentence that `encode` will truncate."""
        for sentence in dict.fromkeys(sentences):
            encoding = self.tokenizer.encode(sentence)
            if encoding.overflowing:
                unread = sentence[encoding.offsets[-2][1] :].strip()
                say(
                    f"Warning: the model reads {self.max_tokens} tokens, so it ignores "
                    f"{unread!r} at the end of {sentence!r}."
                )

    def encode(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Ids (B, N) with [CLS] and [SEP], and a mask (B, N) that is false on padding."""
        rows = [torch.tensor(self.tokenizer.encode(sentence).ids) for sentence in sentences]
        lengths = torch.tensor([len(row) for row in rows])
        ids = pad_sequence(rows, batch_first=True)
        return ids, torch.arange(ids.shape[1]) < lengths[:, None]

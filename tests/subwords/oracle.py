"""The real tools, for an interpreter that has them: oracle.py FUNCTION, with arguments and result as JSON."""

import json
import sys
from pathlib import Path
from typing import Any


def download(repository: str, names: list[str], folder: str) -> bool:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    try:
        for name in names:
            if not (Path(folder) / name).exists():
                hf_hub_download(repository, name, local_dir=folder)
    except (HfHubHTTPError, LocalEntryNotFoundError):
        return False
    return True


def encode(model: str | Path, texts: list[str], mode: str) -> list[Any]:
    """`ids` as Megatron gets them, `plain` without special tokens, or `words` as in fairseq's recipes."""
    if str(model).endswith(".model"):
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_file=str(model))
        if mode == "words":
            return [" ".join(pieces) for pieces in processor.encode(texts, out_type=str)]
        return list(processor.encode(texts))

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model))
    tokenizer.encode_special_tokens = mode != "ids"
    texts = [text.strip() for text in texts] if mode == "words" else texts
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=mode == "ids")]
    return [" ".join(map(str, line)) for line in ids] if mode == "words" else ids


def roberta_words(folder: str, path: str) -> list[str]:
    """The first step of RoBERTa's recipe, by fairseq's own encoder."""
    from fairseq.data.encoders.gpt2_bpe_utils import get_encoder

    encoder = get_encoder(f"{folder}/vocab.json", f"{folder}/merges.txt")
    with open(path, encoding="utf-8") as lines:
        return [" ".join(map(str, encoder.encode(line.strip()))) for line in lines]


def megatron_write(prefix: str, documents: list[list[list[int]]], symbols: int) -> None:
    from megatron.core.datasets.indexed_dataset import DType, IndexedDatasetBuilder

    builder = IndexedDatasetBuilder(f"{prefix}.bin", dtype=DType.optimal_dtype(symbols))
    for sequences in documents:
        builder.add_document([i for ids in sequences for i in ids], [len(ids) for ids in sequences])
    builder.finalize(f"{prefix}.idx")


def megatron_read(prefix: str) -> list[list[list[int]]]:
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    dataset = IndexedDataset(prefix)
    bounds = dataset.document_indices.tolist()
    return [[dataset[i].tolist() for i in range(*bounds[n : n + 2])] for n in range(len(bounds) - 1)]


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr  # some of the tools print when imported
    answer.write(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin))))

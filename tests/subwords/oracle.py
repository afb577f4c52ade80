"""The real tools, for an interpreter that has them: oracle.py FUNCTION, with arguments and result as JSON."""

import base64
import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+{CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*{CONTRACTION}|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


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


def unpack_from_wheel(package: str, suffix: str, path: str) -> None:
    """Some makers publish their tokenizers in their own packages."""
    folder = Path(str(import_module(package).__file__)).parent
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(next(folder.glob(f"**/{suffix}")).read_bytes())


class Library(NamedTuple):
    encode: Callable[[list[str]], list[list[int]]]
    decode: Callable[[list[int]], str]


def tiktoken_library(model: Path) -> Library:
    import tiktoken

    if model.name == "tokenizer.model":
        encoding = import_module(f"llama_models.{model.parent.name}.tokenizer").Tokenizer(model).model
    else:
        rows = (line.split() for line in model.read_bytes().splitlines())
        ranks = {base64.b64decode(token): int(rank) for token, rank in rows}
        encoding = tiktoken.Encoding("small", pat_str=O200K, mergeable_ranks=ranks, special_tokens={})
    return Library(lambda texts: [encoding.encode_ordinary(text) for text in texts], encoding.decode)


def library_of(model: str | Path) -> Library:
    """The one that the file's kind belongs to."""
    path = Path(model)
    if path.read_bytes()[:5] in (b"IQ== ", b"wA== ", b"AA== "):
        return tiktoken_library(path)
    if path.name.startswith("tekken"):
        from mistral_common.tokens.tokenizers.tekken import Tekkenizer

        tekken = Tekkenizer.from_file(path)
        return Library(lambda texts: [tekken.encode(text, False, False) for text in texts], tekken.decode)
    if ".model" in path.name:
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
        return Library(processor.encode, processor.decode)

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_truncation()  # as transformers does for a plain call
    tokenizer.no_padding()
    return Library(
        lambda texts: [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)],
        lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    )


def decode(model: str | Path, sequences: list[list[int]]) -> list[str]:
    return list(map(library_of(model).decode, sequences))


def encode(model: str | Path, texts: list[str], mode: str) -> list[Any]:
    """`ids` as Megatron gets them, `plain` without special tokens, or `words` as in fairseq's recipes."""
    if mode == "ids":
        return library_of(model).encode(texts)
    if str(model).endswith(".model"):
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_file=str(model))
        return [" ".join(pieces) for pieces in processor.encode(texts, out_type=str)]

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(model))
    tokenizer.encode_special_tokens = True
    texts = [text.strip() for text in texts] if mode == "words" else texts
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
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

"""Asks the trainers' own libraries, in their own environment: trainers_oracle.py FUNCTION ARGUMENT..."""

import json
import sys
from pathlib import Path


def write_datatrove(folder, model, records):
    from datatrove.data import Document
    from datatrove.pipeline.tokens.tokenizer import DocumentTokenizer

    texts = [json.loads(line)["text"] for line in Path(records).read_bytes().splitlines()]
    step = DocumentTokenizer(
        folder, model, save_filename="train", eos_token="<|endoftext|>", shuffle_documents=False
    )
    step.run(Document(text, str(number)) for number, text in enumerate(texts))


def read_datatrove(folder, width):
    from datatrove.utils.dataset import DatatroveFolderDataset

    dataset = DatatroveFolderDataset(
        folder, seq_len=7, token_size=int(width), filename_pattern="**/*.ds", return_positions=True
    )
    return [{key: values.tolist() for key, values in dataset[i].items()} for i in range(len(dataset))]


def read_olmo(folder, symbols):
    from olmo_core.data import NumpyFSLDatasetConfig, TokenizerConfig
    from olmo_core.data.utils import iter_document_indices

    paths = sorted(map(str, Path(folder).glob("*.npy")))
    tokenizer = TokenizerConfig(vocab_size=int(symbols), eos_token_id=0, pad_token_id=1)
    config = NumpyFSLDatasetConfig(paths=paths, tokenizer=tokenizer, sequence_length=8, work_dir="olmo-work")
    dataset = config.build()
    dataset.prepare()

    def bounds(**how):
        found = (iter_document_indices(path, dtype=config.get_dtype(), **how) for path in paths)
        return [[[int(start), int(end)] for start, end in pairs] for pairs in found]

    return {
        "windows": [dataset[i]["input_ids"].tolist() for i in range(len(dataset))],
        "by_delimiter": bounds(eos_token_id=0),
        "by_list": bounds(use_array_if_local=False),
    }


def count_nanotrons_vocabulary(folder):
    """nanotron gives AutoTokenizer the name in any one metadata file."""
    from transformers import AutoTokenizer

    name, _ = next(Path(folder).glob("*.metadata")).read_text().splitlines()[0].split("|")
    return len(AutoTokenizer.from_pretrained(name).get_vocab())


def load_parquet(folder):
    from datasets import load_dataset

    return {name: split.to_dict() for name, split in load_dataset(folder, cache_dir="cache").items()}


if __name__ == "__main__":
    Path("answer.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))

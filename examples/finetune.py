"""Fine-tunes a transformers model on packed documents, with the loss where their mask says.

    lmprep tokenize --input pairs.jsonl --prompt-key prompt --completion-key completion \\
        --tokenizer-model MODEL --output-prefix data/pairs
    python finetune.py data/pairs --model MODEL --output tuned
"""

import argparse

import lmprep
import torch
from transformers import AutoModelForCausalLM, PreTrainedModel


def loss_of(model: PreTrainedModel, batch: lmprep.PackedBatch) -> torch.Tensor:
    # transformers keeps the documents apart only if it gets the whole batch, and neither a mask nor a cache.
    tensors = {key: torch.as_tensor(array, device=model.device) for key, array in batch.items()}
    return model(**tensors, use_cache=False).loss


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("--model", required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--sequence-length", type=int, default=1024)
    parser.add_argument("--batch-size", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    options = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(options.model).train()
    loader = lmprep.PackedLoader(
        options.prefix,
        sequence_length=options.sequence_length,
        batch_size=options.batch_size,
        overlong="drop",
        pack=lmprep.keeps_documents_apart(model),
    )
    print(f"{loader.report.documents} documents in {loader.report.rows} rows, {loader.padding:.1%} padding")

    optimizer = torch.optim.AdamW(model.parameters(), lr=options.learning_rate)
    for number in range(1, options.epochs + 1):
        losses = []
        for batch in loader.epoch(number):
            loss = loss_of(model, batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {number}: loss {sum(losses) / len(losses):.3f}")
    model.save_pretrained(options.output)


if __name__ == "__main__":
    main()

"""train.py TEXT DESTINATION: preprocesses a text, and trains a small language model on it with PyTorch."""

import sys

import lmprep
import torch
from torch.utils.data import DataLoader


class Model(torch.nn.Module):
    def __init__(self, symbols: int, width: int = 64) -> None:
        super().__init__()
        self.embed = torch.nn.Embedding(symbols, width)
        self.recur = torch.nn.GRU(width, width, batch_first=True)
        self.predict = torch.nn.Linear(width, symbols)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.predict(self.recur(self.embed(tokens))[0])


def main(text: str, folder: str) -> None:
    lmprep.preprocess(trainpref=text, destdir=folder, only_source=True)
    words = lmprep.Dictionary.load(f"{folder}/dict.txt")
    loader = lmprep.LanguageModelLoader(folder, tokens_per_sample=32, max_tokens=256)

    torch.manual_seed(1)
    model = Model(len(words))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for number in range(1, 6):
        epoch = loader.epoch(number)
        losses = []
        for batch in epoch.track(DataLoader(epoch, batch_size=None, num_workers=2)):
            scores = model(batch["net_input"]["src_tokens"]).transpose(1, 2)
            loss = torch.nn.functional.cross_entropy(scores, batch["target"], ignore_index=words.pad)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        torch.save({"model": model.state_dict(), "loader": loader.state_dict()}, f"{folder}/checkpoint.pt")
        print(f"epoch {number}: loss {sum(losses) / len(losses):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

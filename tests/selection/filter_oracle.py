"""Reads a JSON list of texts, and prints their reasons, or null, for each of datatrove's three filters."""

import json
import sys

from datatrove.data import Document
from datatrove.pipeline.filters import FineWebQualityFilter, GopherQualityFilter, GopherRepetitionFilter


def reasons(step, texts):
    verdicts = (step.filter(Document(text, "")) for text in texts)
    return [None if verdict is True else verdict[1] for verdict in verdicts]


if __name__ == "__main__":
    given = json.load(sys.stdin)
    steps = GopherRepetitionFilter(), GopherQualityFilter(), FineWebQualityFilter()
    json.dump([reasons(step, given) for step in steps], sys.stdout)

"""The third step: the spans of a rendering that are trained on."""

from bisect import bisect_right

from .chat import Chat, Span
from .passages import Survey
from .records import BadRecord, quoted
from .turns import Turn, runs_of


def bare_turns(survey: Survey) -> list[Turn]:
    """From the first passage to the last, for a template whose turns only its blocks tell."""
    return [Turn(run, run[0].start, run[-1].end) for run in runs_of(survey.printed) if run[0].is_own]


def _untrained(chat: Chat, survey: Survey) -> set[int]:
    """What remains of a turn whose call or answer was dropped would teach the model to omit it."""
    maimed = (p.message for p in survey.lost if p.is_own and p.kind in ("call", "message"))
    return {*chat.untrained, *maimed}


def spans_of_turns(chat: Chat, survey: Survey, turns: list[Turn]) -> list[Span]:
    untrained = _untrained(chat, survey)
    return [(turn.start, turn.end) for turn in turns if turn.passages[0].message not in untrained]


def _overlap(one: Span, other: Span) -> bool:
    """An empty span overlaps what it touches."""
    start, end = max(one[0], other[0]), min(one[1], other[1])
    return start < end or (start == end and (one[0] == one[1] or other[0] == other[1]))


def _refuse_others_words(survey: Survey) -> None:
    ends = [end for _, end in survey.blocks]
    for passage in survey.printed:
        place = bisect_right(ends, passage.start)
        if not passage.is_own and place < len(ends) and survey.blocks[place][0] < passage.end:
            raise BadRecord(
                f"a generation block of the template covers {quoted(passage.source)}, which the assistant "
                "did not write; pass --chat-template with the template mended, or without its blocks"
            )


def _completed(blocks: list[Span], turn: Turn) -> list[Span]:
    """Blocks may leave out a call, the reasoning or the token that ends the turn."""
    if not blocks:
        has_call = any(passage.kind == "call" for passage in turn.passages)
        return [(turn.start, turn.end)] if has_call else []
    start, end = blocks[0][0], blocks[-1][1]
    before = [(turn.start, start)] if turn.passages[0].start < start else []
    after = [(end, turn.end)] if end < turn.end else []
    return [*before, *blocks, *after]


def spans_of_blocks(chat: Chat, survey: Survey, turns: list[Turn]) -> list[Span]:
    _refuse_others_words(survey)
    untrained = _untrained(chat, survey)
    ends = [end for _, end in survey.blocks]
    strays = set(survey.blocks)
    spans = set()
    for turn in turns:
        near = survey.blocks[bisect_right(ends, turn.start - 1) : bisect_right(ends, turn.end) + 1]
        blocks = [block for block in near if _overlap(block, (turn.start, turn.end))]
        strays.difference_update(blocks)
        if turn.passages[0].message not in untrained:
            spans.update(_completed(blocks, turn))
    # A block with none of the assistant's texts may be that of a turn that is not to be trained on.
    return _merged(sorted(spans if untrained else spans | strays))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged

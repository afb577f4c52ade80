"""Whether a transformers model can be trained on packed rows. Only this file imports torch."""

import importlib
from typing import Any


def keeps_documents_apart(model: Any) -> bool:
    """Tries whether a document of a `PackedLoader`'s row changes what `model` makes of the next one.

    It does in models that carry a state along the row, or ignore `position_ids`. Pass the answer as `pack`.
    Ask once the model is on its device, with the attention that it will train with.
    """
    torch = importlib.import_module("torch")  # which lmprep does not depend on

    def scores_of_second_documents(rows: list[list[int]]) -> Any:
        ids = torch.tensor(rows, device=model.device)
        bounds = torch.arange(0, 17, 4, dtype=torch.int32, device=model.device)
        keywords = dict.fromkeys(("cu_seqlens", "cu_seq_lens_q", "cu_seq_lens_k"), bounds)
        positions = torch.arange(4, device=model.device).repeat(2, 2)
        output = model(
            input_ids=ids, position_ids=positions, max_length_q=4, max_length_k=4, use_cache=False, **keywords
        )
        return output.logits[:, 4:]

    # Two rows, since some kernels divide only a batch of one row by its positions. Both calls have the same
    # tokens, so that a mixture of experts multiplies matrices of the same sizes, and rounds alike.
    rows = [[1, 2, 3, 4, 5, 6, 7, 8], [9, 10, 11, 12, 5, 6, 7, 8]]
    modes = [(module, module.training) for module in model.modules()]
    model.eval()  # dropout would make any two calls differ
    try:
        with torch.no_grad():
            scores, swapped = scores_of_second_documents(rows), scores_of_second_documents(rows[::-1])
            return bool(torch.allclose(scores, swapped, atol=1e-6))
    except (TypeError, ValueError):  # it does not take the keywords, or has no kernel for packed rows
        return False
    finally:
        for module, was_training in modes:
            module.training = was_training

"""A frozen BERT through transformers, in length-sorted batches."""

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, BertModel, logging

logging.set_verbosity_error()
logging.disable_progress_bar()


def load_bert(folder, layers):
    options = {"num_hidden_layers": layers} if layers else {}
    return BertModel.from_pretrained(folder, add_pooling_layer=False, attn_implementation="sdpa", **options).eval()


def load_tokenizer(folder, settings):
    # `auto` lower-cases for bert-base-chinese, whose vocabulary has no capitals.
    return AutoTokenizer.from_pretrained(folder, do_lower_case=settings["lowercase"] is not False)


def sorted_batches(texts, batch_tokens):
    """Indices of texts, shortest first, in batches of up to this many tokens, padding included."""
    batches = [[]]
    for index in sorted(range(len(texts)), key=lambda index: len(texts[index])):
        if batches[-1] and (len(batches[-1]) + 1) * len(texts[index]) > batch_tokens:
            batches.append([])
        batches[-1].append(index)
    return batches


@torch.inference_mode()
def encode(bert, texts):
    """The vectors, [tokens, D], of each list of ids."""
    ids = pad_sequence([torch.tensor(text) for text in texts], batch_first=True)
    mask = torch.arange(ids.shape[1]) < torch.tensor([len(text) for text in texts])[:, None]
    hidden = bert(ids, attention_mask=None if mask.all() else mask).last_hidden_state
    return [vectors[: len(text)] for vectors, text in zip(hidden, texts)]

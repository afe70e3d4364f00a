"""Writes tiny tokenizers to test/fixtures/tokenizers, with the ids and offsets that `transformers` gives for them.

Run from the project's root. Needs transformers, sentencepiece and protobuf.
"""
import io
import json
import string
import tempfile
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import BertTokenizer, PreTrainedTokenizerFast

ROOT = Path("test/fixtures/tokenizers")
MAX_TOKENS = 16
TEXTS = [
    "",
    " \t\n",
    "落户",
    "NBA季后赛 iPhone15𠮷😀涨3%",
    "a𠮷b𠮷𠮷",
    "Café cafe\u0301 İ ΟΔΟΣ",
    "ＮＢＡ㈱…～½",
    "n\x00b\u200ba\x01 \ufeff赛\ufffd\u3000涨\r\n3\x85a",
    "[CLS]赛 [MASK] [cls] <s>涨  <mask> a",
    "😀😀 龘龘赛 x😀y",
    "  a   b ▁c ",
    "##a $3+1^ constructor __proto__",
    "a" * 101 + "赛",
    "新冠赛 COVID covids",
    "赛" * 14,
    "赛" * 15,
    "iphone15 " * 9,
]
CHARACTERS = list("落户季后赛涨新冠株%#$+().[]<>_οδσ") + list(string.ascii_lowercase + string.digits)
WORDS = ["nba", "iphone", "cafe", "phone", "15"]


def word_piece(name, extra, **options):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\u2028"] + CHARACTERS + WORDS + extra
    tokens += ["##" + token for token in CHARACTERS[-39:] + WORDS]
    (ROOT / name).mkdir(parents=True, exist_ok=True)
    (ROOT / name / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}, **options)


def charsmap():
    """A real SentencePiece table, small because it has few rules."""
    rules = {"Ｎ": "N", "Ｂ": "B", "Ａ": "A", "㈱": "(株)", "…": "...", "e\u0301": "é", "\x01": ""}
    rules |= {blank: " " for blank in "\t\n\r\u200b\u3000\ufeff\ufffd"}
    codes = lambda text: " ".join(f"{ord(character):X}" for character in text)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rules.tsv"
        path.write_text("".join(f"{codes(old)}\t{codes(new)}\n" for old, new in rules.items()))
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(WORDS), model_writer=model, model_type="char", normalization_rule_tsv=str(path), minloglevel=2
        )
    return sentencepiece_model_pb2.ModelProto.FromString(model.getvalue()).normalizer_spec.precompiled_charsmap


def unigram(normalizer, pre_tokenizer, post_processor):
    pieces = ["▁", "▁NBA", "▁i", "Phone", "季后", "后赛", "季后赛", "3%", "...", "é", "😀", "N", "B", "▁a"] + CHARACTERS + WORDS
    scored = [(piece, -2 - (index * 7 % 11) / 3) for index, piece in enumerate(pieces)]
    tokenizer = Tokenizer(models.Unigram([("<s>", 0), ("<pad>", 0), ("</s>", 0), ("<unk>", 0)] + scored, 3))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.post_processor = post_processor
    tokenizer.add_special_tokens(["<s>", "</s>", AddedToken("<mask>", lstrip=True, special=True)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def save(name, tokenizer):
    (ROOT / name).mkdir(parents=True, exist_ok=True)
    (ROOT / name / "vocab.txt").unlink(missing_ok=True)
    tokenizer.backend_tokenizer.save(str(ROOT / name / "tokenizer.json"), pretty=False)
    return tokenizer


def expected(tokenizer, text):
    encoding = tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_offsets_mapping=True)
    utf16 = lambda index: len(text[:index].encode("utf-16-le")) // 2
    return {
        "ids": encoding["input_ids"],
        "spans": [[utf16(start), utf16(end)] for start, end in encoding["offset_mapping"]],
        "isCut": len(tokenizer(text)["input_ids"]) > MAX_TOKENS,
    }


cased = word_piece("cased", ["NBA", "Café", "iPhone"], do_lower_case=False)
extended = word_piece("extended", [], do_lower_case=True)
extended.add_tokens(["新冠", AddedToken("COVID", single_word=True)])
tokenizers = {
    "uncased": word_piece("uncased", [], do_lower_case=True),
    "cased": save("cased", cased),
    "extended": save("extended", extended),
    "unigram": save("unigram", unigram(
        normalizers.Precompiled(charsmap()),
        pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]),
        processors.TemplateProcessing(single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]),
    )),
    "unigram-nfkc": save("unigram-nfkc", unigram(
        normalizers.Sequence([normalizers.NFKC(), normalizers.Strip(left=False), normalizers.Replace(Regex(" {2,}"), " ")]),
        pre_tokenizers.Metaspace(),
        processors.RobertaProcessing(("</s>", 2), ("<s>", 0), trim_offsets=False),
    )),
}
golden = {
    "maxTokens": MAX_TOKENS,
    "texts": TEXTS,
    "tokenizers": {
        name: {"vocabularySize": len(tokenizer), "encodings": [expected(tokenizer, text) for text in TEXTS]}
        for name, tokenizer in tokenizers.items()
    },
}
(ROOT / "golden.json").write_text(json.dumps(golden, separators=(",", ":")) + "\n")

"""Runs the model that `acbilstm export` wrote into this folder. It needs the packages in requirements.txt.

    from model.predict import predict
    predict(["女排夺得世界杯冠军"])[0]["label"]

    python model/predict.py "女排夺得世界杯冠军"
    python model/predict.py --threshold 0.8 < titles.txt
    python model/predict.py --check

This file is the same in every export: all that is particular to a model is data, under "runner" in export.json.
Make any changes in a copy, since acbilstm checks the folder's files by their hashes.
"""

import argparse
import importlib
import importlib.metadata
import json
import math
import os
import re
import sys
import unicodedata
from collections import Counter, namedtuple
from functools import lru_cache
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
# White space as JavaScript has it, which is not as Python has it.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
CHARACTERS_READ_PER_TOKEN = 64
# Bounds memory: the rows of a batch, times the length of its longest.
BATCH_CELLS = 2048
TEXTS_AT_ONCE = 1024
MAX_LINE_BYTES = 4_000_000

Word = namedtuple("Word", "start end text tag")


def require_packages(folder, requirements):
    """Says how to get a package that is missing, or whose version would read texts in another way."""

    def numbers_of(version):
        return [int(number) for number in re.findall(r"\d+", version)]

    cure = f'Run: "{sys.executable}" -m pip install -r "{folder / "requirements.txt"}"'
    for requirement in requirements:
        name = re.match(r"\w+", requirement)[0]
        try:
            module = importlib.import_module(name)
        except ImportError as error:
            raise ImportError(f"This model needs the Python package {name} ({error}). {cure}") from None
        for sign, bound in re.findall(r"(>=|<)([\d.]+)", requirement):
            version = getattr(module, "__version__", None) or importlib.metadata.version(name)
            if (numbers_of(version) < numbers_of(bound)) != (sign == "<"):
                raise ImportError(f"This model needs {requirement}, and version {version} is installed. {cure}")


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def slice_utf16(text, start, stop):
    """acbilstm's limits count UTF-16 units."""
    units = text.encode("utf-16-le", "surrogatepass")
    return units[2 * start : stop and 2 * stop].decode("utf-16-le", "surrogatepass")


def head_of(limit, cut):
    return limit if cut == "head" else math.ceil(limit / 4)


def kept_of(items, limit, cut):
    if len(items) <= limit:
        return items
    head = head_of(limit, cut)
    return items[:head] + items[len(items) - (limit - head) :]


def ends_of(text, limit):
    length, head = len(text.encode("utf-16-le", "surrogatepass")) // 2, head_of(limit, "head-tail")
    if length <= limit:
        return text
    return f"{slice_utf16(text, 0, head - 1)} {slice_utf16(text, length - (limit - head), None)}"


# From a text to its words


@lru_cache(None)
def pattern(source):
    """Python's own `re` knows no Unicode properties."""
    import regex

    return regex.compile(source)


def has_chinese(text):
    return bool(pattern(r"\p{Script=Han}").search(text))


def term_of(word):
    """The form under which a word is counted and looked up."""
    term = unicodedata.normalize("NFKC", word).lower()
    if re.match(r"(https?://|www\.).", term):
        return "<url>"
    if re.fullmatch(r"@\w+", term, re.ASCII):
        return "<user>"
    return pattern(r"’(?=\p{L})").sub("'", term) if "’" in term else term


LETTER = r"(?:(?!\p{Script=Han})[\p{L}\p{M}\p{N}])"
EMOJI = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\ufe0f]*"
ENGLISH_TOKEN = "|".join(
    [
        r"(?i)(?P<mark>&(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{1,6});|-[lr][rsc]b-)",
        rf"""(?:https?://|www\.)[^{SPACE}<>"]*[^{SPACE}<>".,;:!?)\]'’”…]""",
        r"(?<![a-z0-9_])@[a-z0-9_]+",
        rf"{LETTER}+(?:(?:['’](?=\p{{L}})|(?<=[0-9])[.,:](?=[0-9])){LETTER}+)*",
        rf"(?<=[{SPACE}])['’](?:s|re|ve|ll|d|m)(?![a-z0-9_])",
        rf"\p{{Regional_Indicator}}{{2}}|{EMOJI}(?:\u200d{EMOJI})*",
        rf"[^{SPACE}\p{{C}}]",
    ]
)
NARROW = {code: code - 0xFEE0 for code in range(0xFF10, 0xFF5B) if chr(code).isalnum()}
BLANK = rf"[{SPACE}\p{{Cc}}\p{{Cs}}\u200b\u200e\u200f\u202a-\u202e\u2060]"
ALPHABETIC = r"[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\p{M}0-9]+"


def jieba_pieces(text, hmm):
    """rjieba binds a later jieba-rs than acbilstm does, which guesses the tags of unknown words, and whose HMM cuts
    runs such as `DSC-T110` in other places. Both are undone here."""
    import rjieba

    def is_recut(piece):
        return hmm and bool(re.fullmatch(r"[a-zA-Z0-9+#&._%-]+", piece[0])) and not rjieba.has_word(piece[0])

    def unknown(word):
        return word, "eng" if re.search("[a-zA-Z]", word) else "m" if re.search("[0-9]", word) else "x"

    for recuts, pieces in groupby(rjieba.tag(text, hmm), is_recut):
        if recuts:
            run = "".join(word for word, _ in pieces)
            yield from (unknown(word) for word in re.split(r"([a-zA-Z0-9]+(?:.[0-9]+)?%?)", run) if word)
        else:
            yield from ((word, tag) if rjieba.has_word(word) else unknown(word) for word, tag in pieces)


def segment(text, segmenter, hmm):
    if segmenter == "english":
        return [Word(*one.span(), one[0], "eng") for one in pattern(ENGLISH_TOKEN).finditer(text) if not one["mark"]]
    words, end, was_alphabetic, has_letter = [], 0, False, False
    for piece, tag in jieba_pieces(pattern(BLANK).sub(" ", text.translate(NARROW)), hmm):
        start, end = end, end + len(piece)
        if piece[0] == " ":
            continue
        is_alphabetic, is_lettered = pattern(ALPHABETIC).fullmatch(piece), pattern(r"\p{L}").search(piece)
        # jieba breaks `café` at the accent, and an emoji at its modifiers.
        is_attached = pattern(r"[\p{M}\p{Emoji_Modifier}\p{Cf}]").match(piece) or text[start - 1 : start] == "\u200d"
        if words and words[-1].end == start and (is_attached or (was_alphabetic and is_alphabetic)):
            last, has_letter = words.pop(), has_letter or is_lettered
            start, tag = last.start, last.tag if is_attached else "eng" if has_letter else "m"
        else:
            was_alphabetic, has_letter = is_alphabetic, is_alphabetic and is_lettered
        words.append(Word(start, end, text[start:end], tag))
    return words


class WordReader:
    """Finds the words that a model keeps, and weighs them."""

    def __init__(self, folder, recipe):
        learnt = read_json(folder / recipe["file"])["text"]
        self.segmenter, self.text, self.weighting = recipe["segmenter"], recipe["text"], recipe["weighting"]
        self.stop_words = set(learnt["stopWords"])
        self.keywords = set(learnt["keywords"]) if "keywords" in learnt else None
        self.documents, self.frequencies = learnt["documents"], dict(learnt["documentFrequencies"])

    def is_kept(self, word):
        content = r"[\p{L}\p{N}\p{Extended_Pictographic}\p{Regional_Indicator}]"
        if self.text["dropPunctuation"] and not pattern(content).search(word):
            return False
        term, source = term_of(word), self.text["stopWords"]
        if self.keywords is not None and term not in self.keywords:
            return False
        # The built-in lists hold `it`, `us` and `who`, and do not mean IT, US and WHO.
        acronym = "IT|US|WHO" if source == "english" else "[A-ZＡ-Ｚ]{2,}"
        return term not in self.stop_words or (isinstance(source, str) and bool(re.fullmatch(acronym, word)))

    def select(self, text):
        """The text as the encoder reads it, and its kept words."""
        words = segment(slice_utf16(text, 0, self.text["maxCharacters"]), self.segmenter, self.text["hmm"])
        kept = [word for word in words if self.is_kept(word.text)] or words
        if len(kept) == len(words) or self.text["dropStopWords"] == "after":
            return text, kept
        pieces, moved, end = [], [], 0
        for last, word in zip([None, *kept], kept):
            seam = last and "".join(side for side in last.text[-1] + word.text[0] if side <= "\uffff")
            gap = " " if last and last.end < word.start and not has_chinese(seam) else ""
            pieces.append(gap + word.text)
            end += len(pieces[-1])
            moved.append(word._replace(start=end - len(word.text), end=end))
        return "".join(pieces), moved

    def factor_of(self, word):
        if "alpha" not in self.weighting:
            return 1
        if word.tag == "eng":
            return self.weighting[self.weighting["english"]]
        if word.tag[0] in "nvj" or (word.tag == "x" and has_chinese(word.text)):
            return self.weighting["alpha"]
        return self.weighting["beta" if word.tag[0] in "ad" else "gamma"]

    def weigh(self, words):
        if self.weighting["type"] == "none" or not words:
            return [1] * len(words)
        terms = [term_of(word.text) for word in words]
        counts = Counter(terms)
        idf = {term: 1 + math.log((1 + self.documents) / (1 + self.frequencies.get(term, 0))) for term in counts}
        if self.weighting["type"] == "ptf-idf":
            length = math.hypot(*(count * idf[term] for term, count in counts.items()))
            return [idf[term] / length * self.factor_of(word) for word, term in zip(words, terms)]
        weights = [counts[term] / len(words) * idf[term] * self.factor_of(word) for word, term in zip(words, terms)]
        scale = {"none": 1, "l2": math.hypot(*weights), "mean": sum(weights) / len(words)}[self.weighting["normalize"]]
        return [weight / (scale or 1) for weight in weights]


# From words and texts to a row of each input. A reader makes all that it can, and the model takes those that it has.
# `parts` has a text, or the two of a pair, each with its words. `weights` has one number for each of those words.


def unless_void(positions):
    """Each ends with its weight. acbilstm takes a single one of no weight for a text with no words."""
    return [] if len(positions) == 1 and positions[0][-1] == 0 else positions


def bert_reader(folder, recipe):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # The file's own cut cannot keep both ends of a text, so the cut and the layout are made here.
    tokenizer.no_truncation()
    layouts = read_json(folder / "tokenizer.json")["post_processor"]
    max_tokens, cut = recipe["maxTokens"], recipe["cut"]

    def tokens_of(text):
        read = slice_utf16(text, 0, max_tokens * CHARACTERS_READ_PER_TOKEN) if cut == "head" else text
        encoded = tokenizer.encode(re.sub("[\ud800-\udfff]", "\ufffd", read), add_special_tokens=False)
        return list(zip(encoded.ids, encoded.offsets))

    def read(parts, weights):
        layout = layouts["single" if len(parts) == 1 else "pair"]
        sides, room = [tokens_of(text) for text, _ in parts], max_tokens - (len(layout) - len(parts))
        shorter = min(*map(len, sides), room // 2)
        is_first_longer = len(sides[0]) > len(sides[-1])
        limits = (
            [room] if len(parts) == 1 else [room - shorter, shorter] if is_first_longer else [shorter, room - shorter]
        )
        ids, segments, words_of_token = [], [], {}
        for item in layout:
            ((kind, entry),) = item.items()
            if kind == "SpecialToken":
                ids += layouts["special_tokens"][entry["id"]]["ids"]
            else:
                side = "AB".index(entry["id"])
                first = len(parts[0][1]) * side
                word_at = {at: first + n for n, word in enumerate(parts[side][1]) for at in range(word.start, word.end)}
                for token, span in kept_of(sides[side], limits[side], cut):
                    words_of_token[len(ids)] = sorted({word_at[at] for at in range(*span) if at in word_at})
                    ids.append(token)
            segments += [entry["type_id"]] * (len(ids) - len(segments))

        tokens = [(at, sum(weights[n] for n in own) / len(own)) for at, own in words_of_token.items() if own]
        kept, tokens_of_word = dict(unless_void(tokens)), {}
        for at, own in words_of_token.items():
            for n in own:
                tokens_of_word.setdefault(n, []).append(at)
        words = unless_void([(own[0], own[-1] + 1, weights[n]) for n, own in tokens_of_word.items()])
        return {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": segments,
            "keep_mask": [int(at in kept) for at in range(len(ids))],
            "token_weights": [kept.get(at, 0) for at in range(len(ids))],
            **columns(["word_starts", "word_ends", "word_weights"], words),
        }

    return read


def columns(names, rows):
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def learned_reader(folder, recipe):
    rows = {term: row for row, term in enumerate(read_json(folder / "network.json")["encoder"]["vocabulary"], 1)}

    def read(parts, weights):
        units = [
            (unit, weight)
            for word, weight in zip(parts[0][1], weights)
            for unit in ([word.text] if recipe["unit"] == "word" else word.text)
        ]
        kept = kept_of(units, recipe["maxTokens"], recipe["cut"])
        tokens = unless_void([(rows.get(term_of(unit), 0), 1, weight) for unit, weight in kept])
        return columns(["input_ids", "attention_mask", "token_weights"], tokens)

    return read


def static_reader(folder, recipe):
    table = read_json(folder / "vectors.json")
    rows = {word: row for row, word in enumerate(table["words"])}

    def rows_of(word):
        """The word's own row, or else those of its longest known parts."""
        spelling = "".join(table["simplified"].get(character, character) for character in term_of(word))
        if spelling in rows:
            return [rows[spelling]]
        parts, rest = [], spelling if has_chinese(spelling) else ""
        while rest:
            part = next((rest[:size] for size in (4, 3, 2) if rest[:size] in rows), rest[0])
            parts += [rows[part]] if part in rows else []
            rest = rest[len(part) :]
        return parts

    def read(parts, weights):
        words, tokens = list(zip(parts[0][1], weights)), []
        divisor = len(words) if recipe.get("isAveraged") else 1
        for place, (word, weight) in enumerate(kept_of(words, recipe.get("maxTokens", math.inf), recipe["cut"]), 1):
            own = rows_of(word.text)
            tokens += [(row, weight / divisor / len(own), place) for row in own] or [(0, 0, place)]
        return columns(["input_ids", "token_weights", "word_places"], tokens)

    return read


def ngram_reader(folder, recipe):
    places = {ngram: place for place, ngram in enumerate(read_json(folder / recipe["file"])["ngrams"])}

    def ngrams_of(text):
        text, spaces = slice_utf16(text, 0, recipe["maxCharacters"]), []
        if recipe["unit"] == "character":
            units, joint = re.sub(f"[{SPACE}]{{2,}}", " ", text.lower()), ""
        else:
            units, joint = [term_of(word.text) for word in segment(text, recipe["segmenter"], True)], "\t"
            if recipe["segmenter"] != "english" and recipe["minNgram"] == 1:
                spaces = re.findall(f"[{SPACE}]", text)
        sizes = range(recipe["minNgram"], recipe["maxNgram"] + 1)
        return spaces + [joint.join(units[at : at + size]) for size in sizes for at in range(len(units) - size + 1)]

    def marked(side, own, others):
        """Of one text of a pair: whether the other has each n-gram too, and what share it has, in 20 steps."""
        shared = sum(ngram in others for ngram in own)
        steps = [f"{side + 1}{'+' if shared * 20 > step * len(own) else '-'}{step}" for step in range(20)]
        return [("=" if ngram in others else "<>"[side]) + ngram for ngram in own] + steps

    def read(texts):
        ngrams, *second = map(ngrams_of, texts)
        if second:
            ngrams = marked(0, ngrams, set(second[0])) + marked(1, second[0], set(ngrams))
        counts = Counter(places[ngram] for ngram in ngrams if ngram in places)
        return columns(["ngram_ids", "ngram_counts"], sorted(counts.items()))

    return read


TOKEN_READERS = {"bert": bert_reader, "learned": learned_reader, "static": static_reader}


class Model:
    """An exported model. `threads` is ONNX Runtime's number, and 0 lets it choose."""

    def __init__(self, folder=HERE, threads=0):
        self.folder = Path(folder)
        self.description = read_json(self.folder / "export.json")
        self.labels, self.is_pairs = self.description["labels"], self.description.get("isPairs", False)
        self.recipe = recipe = self.description.get("runner")
        if not recipe:
            why = self.description.get("whyNoRunner", "it was exported without one; export it again")
            raise ValueError(f"{folder} has no Python runner, since {why}.")
        require_packages(self.folder, recipe["requirements"])
        import onnxruntime

        self.words = "words" in recipe and WordReader(self.folder, recipe["words"])
        self.read_tokens = "tokens" in recipe and TOKEN_READERS[recipe["tokens"]["type"]](self.folder, recipe["tokens"])
        self.read_ngrams = "ngrams" in recipe and ngram_reader(self.folder, recipe["ngrams"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        self.onnx = self.description["onnx"]
        path = str(self.folder / self.onnx["file"])
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.classes_under = {}
        for index, label in enumerate(self.labels):
            for node in self.lineage_of(label):
                self.classes_under.setdefault(node, []).append(index)

    def predict(self, texts, threshold=None):
        """For each text, or each (first, second) of a model of pairs, a dict as `acbilstm predict --json` prints it.
        With a `threshold`, "label" is None where none is that probable."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"threshold cannot be {threshold}; use a number from 0 to 1, such as 0.8")
        given = self.parts_of(texts)
        return [
            {**dict(zip(["text", "pair"], parts)), **self.decide(row, threshold or 0)}
            for parts, row in zip(given, self.run(given).tolist())
        ]

    def probabilities(self, texts):
        """A NumPy array, [texts, classes], in the order of `labels`."""
        return self.run(self.parts_of(texts))

    def check(self):
        """Gives the largest difference from acbilstm's probabilities on samples.json. It raises if that is too large,
        or if any input is not acbilstm's."""
        import numpy as np

        samples = read_json(self.folder / self.onnx["samples"])
        given = [[sample[key] for key in ("text", "pair") if key in sample] for sample in samples]
        differences = np.abs(self.run(given) - [sample["probabilities"] for sample in samples]).max(1)
        for parts, sample, difference in zip(given, samples, differences):
            inputs = self.inputs_of(parts)
            wrong = [
                f"its input {name} differs"
                for name, row in sample["inputs"].items()
                if len(row) != len(inputs[name]) or not np.allclose(row, inputs[name], rtol=1e-9, atol=1e-6)
            ]
            if not difference <= self.onnx["tolerance"]:
                wrong.append(f"a probability is off by {difference:.2g}, where {self.onnx['tolerance']} is allowed")
            if wrong:
                raise RuntimeError(
                    f"The check failed on {parts}: {', and '.join(wrong)}. Copy the folder again, and install the "
                    "versions in its requirements.txt."
                )
        return float(differences.max())

    def parts_of(self, texts):
        if isinstance(texts, (str, bytes)):
            raise TypeError('texts is one string; give a list, as in predict(["一条新闻"])')
        given = []
        for at, item in enumerate(texts):
            parts = list(item) if self.is_pairs and hasattr(item, "__len__") and not isinstance(item, str) else [item]
            if len(parts) != 1 + self.is_pairs or not all(isinstance(part, str) for part in parts):
                wanted = "pairs of strings, as in [(first, second)]" if self.is_pairs else "single strings"
                raise TypeError(f"The model reads {wanted}, and texts[{at}] is {item!r:.60}")
            given.append([part.replace("\ufdd0", "\ufffd") for part in parts])
        return given

    def inputs_of(self, parts):
        texts = [part.strip(SPACE) for part in parts]
        inputs = self.read_ngrams(texts) if self.read_ngrams else {}
        if not self.read_tokens:
            return inputs
        if "keepEndsWithin" in self.recipe:
            texts = [ends_of(text, self.recipe["keepEndsWithin"]) for text in texts]
        parts = [self.words.select(text) if self.words else (text, []) for text in texts]
        weights = self.words.weigh([word for _, words in parts for word in words]) if self.words else []
        return {**inputs, **self.read_tokens(parts, weights)}

    def run(self, given):
        import numpy as np

        found = np.empty((len(given), len(self.labels)), np.float32)
        for first in range(0, len(given), TEXTS_AT_ONCE):
            rows = dict(enumerate(map(self.inputs_of, given[first : first + TEXTS_AT_ONCE]), first))
            lengths = {at: max(1, len(row[self.onnx["inputs"][0]["name"]])) for at, row in rows.items()}
            # Texts of like lengths go together, so that little is padding.
            waiting = sorted(rows, key=lengths.get, reverse=True)
            while waiting:
                size = max(1, BATCH_CELLS // lengths[waiting[0]])
                batch, waiting, feeds = waiting[:size], waiting[size:], {}
                for one in self.onnx["inputs"]:
                    own = [rows[at][one["name"]] for at in batch]
                    length = max(1, *map(len, own))
                    feeds[one["name"]] = np.array([row + [0] * (length - len(row)) for row in own], one["type"])
                found[batch] = self.session.run(None, feeds)[0]
        return found

    def path_of(self, label):
        separator = self.description.get("levelSeparator")
        names = [name.strip(SPACE) for name in label.split(separator)] if separator else [label]
        return names if all(names) else [label]

    def lineage_of(self, label):
        """The labels of its ancestors, and then its own."""
        path = self.path_of(label)
        return [self.description["levelSeparator"].join(path[:depth]) for depth in range(1, len(path))] + [label]

    def decide(self, row, threshold):
        probabilities, thresholds = dict(zip(self.labels, row)), self.description.get("thresholds")
        if thresholds:
            applying = [label for label, p, least in zip(self.labels, row, thresholds) if p >= least]
            chosen = sorted(applying, key=probabilities.get, reverse=True)
        else:
            chosen = [max(self.labels, key=probabilities.get)]
        had_answer = bool(chosen)
        if "levelSeparator" in self.description:
            chosen, hierarchy = self.decide_levels(chosen, row, max if thresholds else sum, threshold)
        else:
            chosen, hierarchy = [label for label in chosen if probabilities[label] >= threshold], {}
        labels = {"labels": chosen} if thresholds else {}
        reason = {"reason": "uncertain"} if had_answer and not chosen else {}
        return {"label": chosen[0] if chosen else None, **labels, **hierarchy, "probabilities": probabilities, **reason}

    def decide_levels(self, chosen, row, gather, threshold):
        """Each path ends at its deepest level that is probable enough, and one that starts another is dropped."""

        def deepest_of(labels):
            above = {node for label in labels for node in self.lineage_of(label)[:-1]}
            return [label for label in labels if label not in above]

        levels = {}
        for label in deepest_of(chosen):
            own = [
                (node, min(gather(row[at] for at in self.classes_under[node]), 1)) for node in self.lineage_of(label)
            ]
            sure = [{"label": node, "probability": p} for node, p in own if p >= threshold]
            if sure:
                levels.setdefault(sure[-1]["label"], sure)
        kept = deepest_of(levels)
        return kept, {"paths": [self.path_of(label) for label in kept], "levels": [levels[label] for label in kept]}


@lru_cache(None)
def model_here():
    return Model()


def predict(texts, threshold=None):
    """`Model.predict` of the model beside this file, which the first call loads."""
    return model_here().predict(texts, threshold)


# The command


def pair_of(line, place):
    parts = line.split("\t")
    if len(parts) != 2 and line.strip(SPACE):
        raise ValueError(f"{place}: the model reads pairs of texts, with one tab between the two")
    return [*parts, ""][:2]


def pairs_of(words):
    if all("\t" in word for word in words):
        return [pair_of(word, f"Text {at}") for at, word in enumerate(words, 1)]
    if len(words) % 2:
        raise ValueError(f"The model reads pairs of texts, and {words[-1]!r} has no second; give two for each pair")
    return list(zip(words[::2], words[1::2]))


def stdin_batches(is_pairs):
    """The lines that have arrived, so that one line is answered at once, and a file in bulk."""
    count, rest, chunk = 0, b"", True
    while chunk:
        chunk = sys.stdin.buffer.read1(2**16)
        *lines, rest = (rest + chunk).split(b"\n") if chunk or not rest else [rest, b""]
        if len(rest) > MAX_LINE_BYTES:
            raise ValueError(f"stdin:{count + len(lines) + 1}: over 4 MB; give one text on each line")
        batch = []
        for line in lines:
            count += 1
            try:
                text = line.removesuffix(b"\r").decode("utf-8-sig" if count == 1 else "utf-8")
            except UnicodeDecodeError:
                raise ValueError(f"stdin:{count}: not UTF-8; convert it") from None
            batch.append(pair_of(text, f"stdin:{count}") if is_pairs else text)
        yield batch


def json_line(prediction):
    """What could break a line, or steer a terminal, is escaped."""
    unsafe = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    line = json.dumps(prediction, ensure_ascii=False, separators=(",", ":"))
    return re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def main():
    parser = argparse.ArgumentParser(description="Labels texts, and prints a line of JSON for each.")
    parser.add_argument("texts", nargs="*", metavar="TEXT", help="two make a pair; with none, the lines of stdin")
    parser.add_argument("--threshold", type=float, help="give no label where none has this probability, from 0 to 1")
    parser.add_argument("--threads", type=int, default=0, help="how many threads ONNX Runtime uses")
    parser.add_argument("--check", action="store_true", help="compare with acbilstm's answers in samples.json")
    options = parser.parse_intermixed_args()
    if options.check and options.texts:
        parser.error("--check takes no texts")
    try:
        model = Model(threads=options.threads)
        if options.check:
            print(f"The samples get acbilstm's inputs, and its probabilities to within {model.check():.1e}.")
            return
        texts = pairs_of(options.texts) if model.is_pairs else options.texts
        for batch in [texts] if texts else stdin_batches(model.is_pairs):
            sys.stdout.buffer.write("".join(map(json_line, model.predict(batch, options.threshold))).encode())
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        # Python would complain again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        parser.exit(1 if isinstance(error, RuntimeError) else 2, f"error: {error}\n")


if __name__ == "__main__":
    main()

"""Writes the factor (a, b or g) that Python's jieba gives each Chinese character of 500 THUCNews titles.

Run from the project's root, with ACBILSTM_DATA set. Needs jieba.
"""
import os
from pathlib import Path

import jieba.posseg


def factors(text):
    for word, tag in jieba.posseg.cut(text):
        factor = "a" if tag[0] in "nvj" or tag == "x" else "b" if tag[0] in "ad" else "g"
        yield factor * sum("\u4e00" <= character <= "\u9fff" for character in word)


lines = (Path(os.environ["ACBILSTM_DATA"]) / "thucnews/test.tsv").read_text(encoding="utf-8").split("\n")[1:-1]
titles = [line.split("\t")[1] for line in lines[::16][:500]]
Path("test/fixtures/text/factors.txt").write_text("".join("".join(factors(title)) for title in titles) + "\n")

# The paper's model as its text reads, with no data. It undoes each departure of paper.yaml, and scores less: see
# docs/reference/results.md.
extends: paper.yaml
text:
  unit: word
  dropStopWords: before
weighting:
  normalize: none
model:
  padding: valid
  scale: 1
  inputDropout: 0

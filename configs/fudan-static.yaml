# The main model on word vectors that the run trains itself, so it downloads no model. See docs/reference/vectors.md.
data:
  corpus: fudan
encoder:
  type: static

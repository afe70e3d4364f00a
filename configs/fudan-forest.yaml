# A random forest on the TF-IDF of character 1-2-grams. See docs/reference/models.md.
data:
  corpus: fudan
model:
  type: forest

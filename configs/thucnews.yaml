extends: paper.yaml
data:
  corpus: thucnews

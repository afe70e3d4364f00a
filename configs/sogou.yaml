extends: paper.yaml
data:
  corpus: sogou

extends: paper.yaml
data:
  corpus: fudan

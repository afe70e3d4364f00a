base: fudan.yaml
seeds: 3
baseline: paper
variants:
  paper:
  unweighted: { weighting.type: none }
  svm: fudan-svm.yaml

# The paper's search for the factors of the parts of speech, beside TF-IDF, where all three are equal.
base: { extends: fudan.yaml, training.epochs: 4 }
seeds: 3
baseline: tf-idf
variants:
  tf-idf: { weighting.type: tf-idf }
  itf-idf:
    grid:
      weighting.alpha: [0.5, 0.6, 0.7, 0.8]
      weighting.beta: [0.1, 0.2, 0.3, 0.4]
      weighting.gamma: [0.1, 0.2]
    where:
      - alpha + beta + gamma = 1
      - alpha > beta > gamma

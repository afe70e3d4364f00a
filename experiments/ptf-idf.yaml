# The four representations of 《基于Word2Vec的中文短文本分类问题研究》 (汪静, 罗浪, 王德强), and its search for
# the factors of the parts of speech. See docs/reference/results.md.
base:
  extends: fudan-ptf-idf.yaml
  data.path: $ACBILSTM_DATA/fudan/titles-4class.tsv
folds: 5
metric: macroF1
baseline: TF-IDF weighted
variants:
  TF-IDF: { model: { features: ngrams, unit: word, cost: 1 } }
  mean Word2Vec: { weighting.type: none }
  TF-IDF weighted: { weighting: { alpha: 1, beta: 1, gamma: 1 } }
  PTF-IDF weighted:
  character n-grams: { model: { features: ngrams, cost: 1 } } # Not in the paper.
  PTF-IDF:
    grid:
      weighting.alpha: [0.5, 0.6, 0.7, 0.8, 0.9]
      weighting.beta: [0.2, 0.3, 0.5, 0.7]
      weighting.gamma: [0.1, 0.2, 0.4, 0.6]
    where: alpha > beta > gamma
groups:
  Vectors of the training rows:
    only: [TF-IDF, mean Word2Vec, TF-IDF weighted, PTF-IDF weighted, character n-grams]
  Vectors of other corpora too:
    only: [mean Word2Vec, TF-IDF weighted, PTF-IDF weighted]
    model.cost: 1
    encoder.train:
      data: &others
        - sogou
        - $ACBILSTM_DATA/csl/titles-train.tsv
        - $ACBILSTM_DATA/csl/titles-dev.tsv
        - $ACBILSTM_DATA/csl/titles-test.tsv
      repeats: 30
      epochs: 2
      minCount: 2
      subsample: 0.0001
  fastText of the training rows: # Not in the paper.
    only: [mean Word2Vec, TF-IDF weighted, PTF-IDF weighted]
    model.cost: 1
    encoder.train.method: fasttext
  fastText of other corpora too:
    only: [mean Word2Vec, TF-IDF weighted, PTF-IDF weighted]
    model.cost: 1
    encoder.train: { method: fasttext, data: *others, repeats: 30, epochs: 2, minCount: 2, subsample: 0.0001 }
  Factors:
    only: [TF-IDF weighted, PTF-IDF]
    model.cost: 1 # scikit-learn's default, and several times as fast.

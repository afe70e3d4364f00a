# 《基于Word2Vec的中文短文本分类问题研究》 (汪静, 罗浪, 王德强): a linear SVM on PTF-IDF weighted sums of word vectors.
# What the paper leaves open was chosen on one fold's dev rows. See docs/reference/vectors.md.
data:
  corpus: fudan
weighting:
  type: ptf-idf
  alpha: 0.6
  beta: 0.3
  gamma: 0.2
encoder:
  type: static
  train:
    method: word2vec
    width: 200
    loss: hierarchical
    window: 10
    epochs: 30
model:
  type: svm
  features: vectors
  cost: 5

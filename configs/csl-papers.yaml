# The CRNN of 《一种基于深度学习的中文文本特征提取与分类方法》 (曹鲁慧, 邓玉香, 陈通, 李钊), with an RBF SVM on its last hidden
# layer. See docs/reference/models.md.
data:
  path: $ACBILSTM_DATA/csl/papers.tsv
  text: [title, keywords, abstract]
  label: label
  testShare: 0.2
  devShare: 0.08 # A tenth of the paper's 80%, to choose the epoch.
weighting:
  type: none
encoder:
  type: static
  maxTokens: 160
  cut: head-tail
  train: { method: word2vec, width: 100 }
model:
  type: crnn
  filters: 64
training:
  epochs: 10
  batchSize: 32
  learningRate: 0.003
second:
  type: svm

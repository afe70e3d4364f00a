# What the four classifiers of 《通用词向量模型在文本多目标分类中的性能比较》 (王德志, 梁俊艳) share: keywords-mlp.yaml,
# keywords-cnn.yaml, keywords-rnn.yaml and keywords-lstm.yaml. See docs/reference/models.md.
segmenter: english
data:
  corpus: crisisnlp
  testShare: 0.3
  devShare: 0.07 # A tenth of the paper's 70%, to choose the epoch.
text:
  stopWords: english
  keywords: 5000 # The paper gives no number.
  dropStopWords: before
  unit: word
weighting:
  type: none
encoder:
  type: static
  maxTokens: 50
  train: { width: 300, method: word2vec, minN: 3, maxN: 6 }
model:
  padWidth: 300
  dropout: 0
  l2: 0
training:
  epochs: 10
  schedule: constant
  warmupShare: 0
  weightDecay: 0

# The lowest 8 layers of BERT, the top 4 of them fine-tuned, under a TextCNN, blended with the SVM. See docs/reference/results.md.
data:
  corpus: thucnews
weighting:
  type: none
encoder:
  layers: 8
  trainLayers: 4
  precision: int8
  learningRate: 0.0002
  dropout: 0 # One epoch does not overfit.
model:
  type: textcnn
  dropout: 0.1
training:
  epochs: 1
  batchSize: 64
  schedule: linear
  blend: svm

# A TextCNN on frozen BERT, with the two settings that helped in screening.yaml. See docs/reference/results.md.
data:
  corpus: fudan
weighting:
  type: none
encoder:
  layers: 8
  precision: int8
model:
  type: textcnn
training:
  epochs: 5
  batchSize: 32
  averagingEpochs: 1
  blend: svm

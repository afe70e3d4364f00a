extends: fudan.yaml
weighting:
  type: none
model:
  type: cnn-lstm

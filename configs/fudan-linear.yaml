extends: fudan.yaml
weighting:
  type: none
model:
  type: linear
training:
  learningRate: 0.01

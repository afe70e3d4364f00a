# As for THUCNews, on 10 layers and in smaller batches. See docs/reference/results.md.
extends: thucnews-best.yaml
data:
  corpus: sogou
encoder:
  layers: 10
  learningRate: 0.00015
training:
  batchSize: 32

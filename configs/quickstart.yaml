# A first run, on 400 model-written headlines. Its score shows that things work, and is no benchmark.
data:
  path: quickstart.tsv
encoder:
  model: google-bert/bert-base-chinese
  layers: 6 # Half of BERT, for half the time.
training:
  batchSize: 16
  epochs: 8

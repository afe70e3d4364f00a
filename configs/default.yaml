# What `train` uses when it is given no config: the main model, blended with the n-gram SVM. Its scores are
# the blend's, and are shown with those of each part alone. `train` changes this to suit the data: few labels get
# model.type=prompt, and pairs or larger data get adapters. See docs/reference/settings.md.
encoder:
  precision: int8 # About three times as fast on a CPU.
training:
  epochs: 5
  batchSize: 32
  blend: svm

extends: paper.yaml
data:
  corpus: thucnews
encoder:
  precision: int8 # fp32 takes nearly three times as long on a CPU.
training:
  epochs: 5

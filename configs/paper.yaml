# The model of 《基于改进词性信息和ACBiLSTM的短文本分类》 (朱向其, 张忠林, 李林川, 马海云), with no data.
# Where the paper is silent, these are the readings that did best on Fudan's dev rows: see docs/results.md.
text:
  stopWords: paper
  unit: token
  hmm: true
encoder:
  type: bert
  model: google-bert/bert-base-chinese
weighting:
  type: itf-idf
  alpha: 0.6
  beta: 0.3
  gamma: 0.1
model:
  type: acbilstm
  query: summary
  values: features
  padding: same
  scale: 5
  inputDropout: 0.3
training:
  epochs: 8

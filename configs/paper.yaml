# The model of 《基于改进词性信息和ACBiLSTM的短文本分类》 (朱向其, 张忠林, 李林川, 马海云), with no data.
# docs/model.md gives our readings of what the paper leaves open.
text:
  stopWords: paper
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

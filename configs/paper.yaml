# The model of 《基于改进词性信息和ACBiLSTM的短文本分类》 (朱向其, 张忠林, 李林川, 马海云), with no data.
# It is not the paper's recipe as written. It departs from the text in four ways: positions are tokens and not words,
# stop words go after BERT and not before, the convolution is padded, and attention's cosines are scaled by 5. It also
# adds input dropout and scales the word weights. These did best on Fudan's dev rows: see docs/reference/results.md.
# paper-literal.yaml has none of them.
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

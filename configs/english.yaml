# For English texts: acbilstm train --config english.yaml --data FILE. See docs/reference/models.md.
segmenter: english
text:
  unit: word
  dropPunctuation: false
weighting:
  type: none # English words get no parts of speech.
encoder:
  model: google-bert/bert-base-uncased
  precision: int8
training:
  epochs: 5
  batchSize: 32
  calibrate: true

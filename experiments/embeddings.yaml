# Embeddings under the four classifiers of 《通用词向量模型在文本多目标分类中的性能比较》 (王德志, 梁俊艳), on the Stanford
# Sentiment Treebank, with and without its keyword selection. The recorded results have four of its five embeddings:
# ELMo runs only where its weights are. See docs/reference/results.md.
base:
  extends: keywords.yaml
  data:
    train: $ACBILSTM_DATA/sst/train.tsv
    dev: $ACBILSTM_DATA/sst/dev.tsv
    test: $ACBILSTM_DATA/sst/test.tsv
  training.epochs: 3
baseline: Word2Vec
variants:
  # Trained on the training rows. For pretrained vectors, give encoder.path in place of encoder.train.
  Word2Vec: { encoder.train.method: word2vec }
  GloVe: { encoder.train.method: glove }
  fastText: { encoder.train.method: fasttext }
  ELMo:
    needs: $ACBILSTM_DATA/elmo-original
    encoder: { type: elmo, model: $ACBILSTM_DATA/elmo-original }
  BERT:
    encoder: { type: bert, model: google-bert/bert-base-uncased, precision: int8 }
groups:
  MLP, keywords: keywords-mlp.yaml
  CNN, keywords: keywords-cnn.yaml
  RNN, keywords: keywords-rnn.yaml
  LSTM, keywords: keywords-lstm.yaml
  MLP, all words: { extends: keywords-mlp.yaml, text: &all { stopWords: none, keywords: null, dropStopWords: after } }
  CNN, all words: { extends: keywords-cnn.yaml, text: *all }
  RNN, all words: { extends: keywords-rnn.yaml, text: *all }
  LSTM, all words: { extends: keywords-lstm.yaml, text: *all }

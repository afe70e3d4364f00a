# The paper's model against every other. The other networks read the same BERT vectors, unweighted.
base: paper.yaml
baseline: acbilstm
variants:
  acbilstm:
  svm: fudan-svm.yaml
  svm on words: { extends: fudan-svm.yaml, model.unit: word }
  linear: fudan-linear.yaml
  mlp: fudan-mlp.yaml
  fasttext: fudan-fasttext.yaml
  textcnn: fudan-textcnn.yaml
  dpcnn: fudan-dpcnn.yaml
  rnn: fudan-rnn.yaml
  lstm: fudan-lstm.yaml
  bilstm: fudan-bilstm.yaml
  cnn-lstm: fudan-cnn-lstm.yaml
  attention-lstm: fudan-attention-lstm.yaml
  vdcnn-lstm: fudan-vdcnn-lstm.yaml
  rcnn: fudan-rcnn.yaml
  capsule: fudan-capsule.yaml
groups:
  Fudan:
    extends: fudan.yaml
    seeds: 3
  Sogou:
    extends: sogou.yaml
    training.epochs: 3 # About as many steps as Fudan's 8.
    only: &rivals [acbilstm, svm, textcnn, lstm, cnn-lstm, attention-lstm, vdcnn-lstm, capsule]
  THUCNews:
    extends: thucnews.yaml
    data.maxTrainRows: 20000
    training.epochs: 3
    only: *rivals

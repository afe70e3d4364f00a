# A quick, offline check of the runner, on the quickstart's model-written headlines. Its scores are no benchmark.
base:
  data.path: ../configs/quickstart.tsv
  encoder: { type: learned, width: 32 }
  training: { epochs: 8, batchSize: 16, learningRate: 0.01 }
seeds: 2
baseline: acbilstm
variants:
  acbilstm: { model.units: 16 }
  textcnn: { model.type: textcnn, model.filters: 16 }
  svm: { model.type: svm }

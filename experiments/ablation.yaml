# What each part of the paper's model adds, and how much each reading of the paper matters.
base: paper.yaml
baseline: paper
variants:
  paper:
  no weighting: { weighting.type: none }
  TF-IDF: { weighting.type: tf-idf }
  no CNN: { model.without: cnn }
  no BiLSTM: { model.without: bilstm }
  no attention: { model.without: attention }

  words as positions: { text.unit: word }
  stop words before BERT: { text.dropStopWords: before }
  no stop words: { text.stopWords: none }
  no HMM: { text.hmm: false }
  raw weights: { weighting.normalize: none }
  L2-normalised weights: { weighting.normalize: l2 }
  Latin words under alpha: { weighting.english: alpha }
  unpadded convolution: { model.padding: valid }
  query by position: { model.query: position }
  states as values: { model.values: states }
  attention scale 1: { model.scale: 1 }
  no input dropout: { model.inputDropout: 0 }
  most literal reading:
    text: { unit: word, dropStopWords: before }
    weighting.normalize: none
    model: { padding: valid, scale: 1, inputDropout: 0 }

  defaults: { text: null, model: null }
  8 epochs: { training.epochs: 8 }
  8 epochs, no weighting: { training.epochs: 8, weighting.type: none }
groups:
  Fudan:
    extends: fudan.yaml
    training.epochs: 4 # Dev scores level off by the third.
    seeds: 5
  Sogou:
    extends: sogou.yaml
    training.epochs: 3
    seeds: 3
    only: [paper, no weighting, TF-IDF, no CNN, no BiLSTM, no attention]

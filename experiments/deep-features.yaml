# Four kinds of features under an RBF SVM and a random forest, and the two networks alone, after
# 《一种基于深度学习的中文文本特征提取与分类方法》 (曹鲁慧, 邓玉香, 陈通, 李钊). See docs/reference/results.md.
base:
  extends: csl-papers.yaml
  second.type: none
splitSeeds: 5
baseline: TF-IDF + SVM
variants:
  TF-IDF + SVM: { model: { type: svm, kernel: rbf, unit: word, minDocuments: 2, maxFeatures: 30000 } }
  TF-IDF + forest: { model: { type: forest, unit: word, minDocuments: 2, maxFeatures: 30000 } }
  # These two take the mean of a text's word vectors, where the paper takes their sum.
  Word2Vec + SVM: { model: { type: svm, kernel: rbf, features: vectors } }
  Word2Vec + forest: { model: { type: forest, features: vectors } }
  CNN: { model: &cnn { type: textcnn, hiddenUnits: 128 } }
  CNN + SVM: { model: *cnn, second.type: svm }
  CNN + forest: { model: *cnn, second.type: forest }
  CRNN:
  CRNN + SVM: { second.type: svm }
  CRNN + forest: { second.type: forest }
  characters + linear SVM: { model.type: svm } # Not in the paper.

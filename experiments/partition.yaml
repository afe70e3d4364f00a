# Does cutting reviews into clauses, and joining those by topic, give better word vectors? See docs/reference/results.md.
data: $ACBILSTM_DATA/reviews
vectors:
  loss: hierarchical
  stopWords: paper
grid:
  architecture: [skipgram, cbow]
  width: [25, 50, 100]
  partition: [np, bwp, bsp, btp]
seeds: 3
baseline: { partition: np }
benchmarks:
  - $ACBILSTM_DATA/similarity/cilin_extended.tsv
  - $ACBILSTM_DATA/similarity/cos960.tsv
  - $ACBILSTM_DATA/similarity/wordsim297.tsv
first: 10000
nearest: [快递, 差评]

// What the pages' words mean: the term and its meaning in English, then in Chinese.
export type Term = [english: [string, string], chinese: [string, string]];

export const SCORE_TERMS: Term[] = [
  [
    [
      'Dev rows',
      'Labelled texts that are kept out of training, and are used to choose: the epoch, the thresholds, the winner.',
    ],
    ['验证集', '不参与训练的已标注文本，用来做选择：训练轮次、阈值和胜者。'],
  ],
  [
    [
      'Test rows',
      'Labelled texts that neither train nor choose, so that their score is what to expect on new texts like them.',
    ],
    ['测试集', '既不参与训练也不参与选择的已标注文本，其得分就是在同类新文本上可以预期的得分。'],
  ],
  [
    ['Accuracy', 'The share of texts that are labelled correctly. Where a text has several labels, all must be right.'],
    ['准确率', '标签正确的文本所占的比例。一条文本有多个标签时，须全部正确。'],
  ],
  [
    ['Precision', 'Of the texts that the model puts in a class, the share that belong there.'],
    ['精确率', '被模型判为某类的文本中，确实属于该类的比例。'],
  ],
  [
    ['Recall', 'Of the texts that belong to a class, the share that the model finds.'],
    ['召回率', '属于某类的文本中，被模型找出的比例。'],
  ],
  [
    ['F1', 'The harmonic mean of precision and recall. It is high only if both are.'],
    ['F1', '精确率与召回率的调和平均，两者都高它才高。'],
  ],
  [
    [
      'Macro, weighted and micro',
      'Three means over the classes. Macro counts each class alike, so small ones matter. Weighted counts each by its rows. Micro pools all the decisions.',
    ],
    [
      '宏平均、加权平均、微平均',
      '对各类别求平均的三种方法。宏平均对各类一视同仁，小类同样重要；加权平均按各类的样本数加权；微平均把所有判断合在一起计算。',
    ],
  ],
  [
    [
      '95% CI',
      'The confidence interval: the range in which the score on many more such texts probably lies. More rows make it narrower.',
    ],
    ['95% 置信区间', '在大量同类文本上，得分很可能落入的范围。样本越多，区间越窄。'],
  ],
  [
    [
      'Epoch and loss',
      'An epoch is one pass over the training rows. The loss is how far the probabilities are from the labels: lower is better.',
    ],
    ['轮次与损失', '一轮就是把训练集学一遍。损失衡量预测概率与真实标签的差距，越低越好。'],
  ],
];

export const VARIANT_TERMS: Term[] = [
  [
    [
      'Variant and run',
      'A variant is one choice of model and settings. A run trains it once, with one random seed and one split.',
    ],
    ['方案与运行', '方案是模型及其设置的一种组合。一次运行就是用一个随机种子和一种数据划分把它训练一次。'],
  ],
  [
    ['± sd', 'The standard deviation over the runs.'],
    ['± 标准差', '各次运行得分的标准差。'],
  ],
  [
    [
      'Baseline and Δ',
      "The baseline is the variant that the others are measured against. Δ is a variant's score less the baseline's.",
    ],
    ['基线与 Δ', '基线是其他方案的比较对象。Δ 是某方案的得分减去基线的得分。'],
  ],
];

export const TEST_TERMS: Term[] = [
  [
    ['Runner-up', 'The second best on dev.'],
    ['第二名', '验证集得分排第二的方案。'],
  ],
  [
    ['Points', 'Percentage points: from 90% to 92% is 2 points.'],
    ['百分点', '两个百分数之差：从 90% 到 92% 是 2 个百分点。'],
  ],
  [
    [
      'p and significant',
      'p is the chance of so large a difference between two variants that are equally good. Under 0.05 it is called significant. Not significant does not mean equal: the rows may be too few to tell.',
    ],
    [
      'p 值与显著',
      'p 值是两个同样好的方案之间出现这么大差异的概率，小于 0.05 称为显著。不显著不等于一样好，也可能是样本太少，分辨不出。',
    ],
  ],
  [
    [
      'Adjusted p',
      "Among many comparisons with the baseline, some look significant by luck. Holm's method raises each p to allow for that.",
    ],
    ['校正 p', '与基线比较的方案一多，总有几个碰巧显著。Holm 方法会相应调高各个 p 值。'],
  ],
];

export const VECTOR_TERMS: Term[] = [
  [
    ['Recall', "The share of a word's n synonyms that are among its n nearest words."],
    ['召回率', '一个词的 n 个同义词中，出现在其 n 个最近词里的比例。'],
  ],
  [
    [
      'Similarity',
      "A word's mean cosine with its synonyms. It also rises when all vectors are alike, so read it beside recall.",
    ],
    ['相似度', '一个词与其同义词的平均余弦。所有向量都相近时它也会升高，所以要结合召回率来看。'],
  ],
  [
    ['ρ', "Spearman's correlation between the cosines of pairs of words and the benchmark's scores for them."],
    ['ρ', '词对的余弦与基准所给分数之间的 Spearman 相关系数。'],
  ],
  [
    ['Coverage', 'The share of a benchmark whose words have vectors.'],
    ['覆盖率', '基准中有词向量的部分所占的比例。'],
  ],
];

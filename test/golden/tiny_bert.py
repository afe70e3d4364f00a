"""Writes test/fixtures/tiny-bert/, a small random BERT, and the hidden states that transformers computes with it.

    pip install torch transformers
    python test/golden/tiny_bert.py
"""

import json
import string
from pathlib import Path

import torch
from transformers import AutoTokenizer, BertConfig, BertModel

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FOLDER = FIXTURES / "tiny-bert"

CHARACTERS = (
    "的了吗是不在有一二三四五六七八九十百千万亿个人我你他她们这那中大小上下左右前后里外来去到说要会能可以为和与"
    "国家年月日时分天地水火山河海风雨雪云电气车路城市区县村北京南东西方民生活工作学校教育师考试题书文化历史艺术"
    "体球队赛季冠军足篮运动员比胜负场联经济股票基金银行价格涨跌资产业公司企财政策法律治府选举官战争兵器武空航飞"
    "机船科技计算网络手脑数据软件系统研究发展新闻报道乐影视歌曲演明星游戏房楼落户住建设农田粮食环境保护污染能源"
    "医药病院健康身心女男子儿老少高低长短多好坏美白黑红绿开关出入进回起过得着把被让给从对于就都也还又很最更再已"
    "将没无全部本当今昨春夏秋冬早晚点线面平安定成功用想看见听问答知识理论实现表示情感爱信息通交流合同应该需求提"
    "供增加减收消费买卖商品质量度级名第次首主客自然世界社际州省门口头目标准则规制造办事务管领导组织团结果原因重"
    "期间内容形式特别相正常变改革创意义精神力强弱快慢远近深广周末假旅游酒店茶米花草木林鱼鸟马牛羊猫狗色声音光热"
    "冷温春节播放映获奖评价调查显持续稳步升降破纪录击败决晋投融贷款利率税务险证券芯片智推布招毕宣告启动完整具"
)
TEXTS = ["落户", "", "北京房价上涨3%,银行调整贷款利率", "nba季后赛 iphone15😀涨", "中国女足在决赛中击败对手,第九次获得冠军。"]


def vocabulary():
    alphanumeric = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens += [*alphanumeric, *(f"##{character}" for character in alphanumeric)]
    tokens += [*string.punctuation, *"\uff0c。、\uff1a\uff1b\uff01\uff1f“”《》\uff08\uff09", *CHARACTERS]
    return list(dict.fromkeys(tokens))


tokens = vocabulary()
torch.manual_seed(0)
config = BertConfig(
    vocab_size=len(tokens),
    hidden_size=32,
    num_hidden_layers=2,
    num_attention_heads=4,
    intermediate_size=64,
    max_position_embeddings=128,
)
model = BertModel(config, add_pooling_layer=False).eval()
# BERT's own start (zero biases, unit scales, nearly even attention) would hide a swapped or missing weight.
with torch.no_grad():
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if name.endswith("LayerNorm.weight") else 0.0, 0.2)
model.save_pretrained(FOLDER)
(FOLDER / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")

tokenizer = AutoTokenizer.from_pretrained(FOLDER)
cases = []
for text in TEXTS:
    ids = tokenizer(text)["input_ids"]
    with torch.no_grad():
        hidden = model(torch.tensor([ids])).last_hidden_state[0]
    cases.append({"text": text, "ids": ids, "hidden": [round(value, 6) for value in hidden.flatten().tolist()]})
lines = ",\n".join(json.dumps(case, ensure_ascii=False, separators=(",", ":")) for case in cases)
(FIXTURES / "tiny-bert.golden.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")

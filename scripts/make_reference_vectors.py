"""Write the vectors that the embed crate's tests compare against.

They come from the Python libraries the models were published with, so the tests do not check the Rust code
against itself. Usage: pip install sentence-transformers && python scripts/make_reference_vectors.py
"""

import json
import string
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from tokenizers import BertWordPieceTokenizer
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel

OUT = Path(__file__).resolve().parent.parent / "crates/embed/tests/fixtures"
LIBRARIES = ("sentence-transformers", "transformers", "tokenizers", "torch")
MAX_TOKENS = 120  # Below every model's limit, so that truncation plays no part in a mismatch.

TEXTS = [
    "我对花生过敏",
    "上周六陪我妈去医院复查，医生说血压比春天平稳多了，药量先不变，三个月以后再来。",
    "The spare key is under the blue flowerpot by the back door.",
    "My landlord won't renew the lease, so I'm moving before March.",
    "把 PostgreSQL 升级到 16.4 以后，C++ 客户端连不上 API Gateway 的 8443 端口",
    "下個禮拜要去臺南開會，記得先訂高鐵車票。",
    "会议室改到Ｂ座３０２（下午２：３０），请带ＵＳＢ转接头！",
    "终于跑完半马了🎉🏃 so happy 😊",
    "猫",
    (
        "国庆节我们一家坐夜车去了西北，第一天在城墙上骑自行车，第二天排了两个小时的队才进博物馆。"
        "后来下起大雨，爬山的计划只好取消，大家躲在小饭馆里吃面、打牌，反而成了整趟旅行最开心的一个下午。"
        "回来以后我把照片洗出来寄给了外婆。"
    ),
]
E5_TEXTS = [TEXTS[2], TEXTS[3], "Which port does the staging Redis listen on?"]
TINY_TEXTS = [
    "我对花生过敏，点菜时要提醒服务员。",
    "周末带孩子去公园放风筝，晚上回家吃饺子！",
    "The Spare KEY is in drawer 12.",
    "把 Redis 升级到 7.2 以后，C++ 客户端连不上了",
    "猫🎉",  # The emoji stays out of the vocabulary, to reach [UNK].
]


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def write_cases(file: str, model: str, cases: list[dict[str, str]], vectors: list[list[float]]) -> None:
    made_with = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    # One case a line keeps diffs readable.
    lines = ",\n".join(
        json.dumps({**case, "vector": [round(x, 5) for x in vector]}, ensure_ascii=False)
        for case, vector in zip(cases, vectors, strict=True)
    )
    text = f'{{"model": "{model}", "made_with": "{made_with}", "cases": [\n{lines}\n]}}\n'
    (OUT / file).write_text(text, encoding="utf-8")


def sentence_vectors(name: str, texts: list[str]) -> list[list[float]]:
    model = SentenceTransformer(name, device="cpu")
    assert all(len(model.tokenizer(text).input_ids) < MAX_TOKENS for text in texts)
    return [model.encode(text, normalize_embeddings=True).tolist() for text in texts]


def cls_vectors(model: BertModel, token_ids: list[list[int]]) -> list[list[float]]:
    assert all(len(ids) < MAX_TOKENS for ids in token_ids)
    # One text at a time: the reference must not depend on padding.
    with torch.no_grad():
        states = [model(torch.tensor([ids])).last_hidden_state[:, 0] for ids in token_ids]
    return [torch.nn.functional.normalize(state)[0].tolist() for state in states]


def make_tiny() -> None:
    """Write one random model in both folder layouts, so that loading is tested without a download."""
    alphanumeric = string.ascii_lowercase + string.digits
    han = sorted({c for c in "".join(TINY_TEXTS) if "\u4e00" <= c <= "\u9fff"})
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *alphanumeric, *(f"##{c}" for c in alphanumeric)]
    vocab += [*string.punctuation, *"，。！？、：；（）", *han]
    # Like bge-small-zh's: no capitals and no lower-casing, so a loader that does not lower-case gets [UNK].
    tokenizer = BertWordPieceTokenizer({token: i for i, token in enumerate(vocab)}, lowercase=False)

    torch.manual_seed(0)
    config = BertConfig(
        architectures=["BertModel"],
        vocab_size=len(vocab),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    model = BertModel(config).train(False)  # No dropout.
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            # These start as zeros and ones, which would hide a loader that skips or swaps them.
            if name.endswith(("bias", "LayerNorm.weight")):
                parameter.add_(0.2 * torch.randn_like(parameter))

    modern, legacy = OUT / "tiny-safetensors", OUT / "tiny-pytorch"
    pooling = {
        "word_embedding_dimension": config.hidden_size,
        "pooling_mode_cls_token": True,
        "pooling_mode_mean_tokens": False,
        "pooling_mode_max_tokens": False,
        "pooling_mode_mean_sqrt_len_tokens": False,
    }
    for folder in (modern, legacy):
        write_json(folder / "1_Pooling/config.json", pooling)
        config.save_pretrained(folder)
    state = model.state_dict()
    save_file(state, modern / "model.safetensors", metadata={"format": "pt"})
    tokenizer.save(str(modern / "tokenizer.json"))
    torch.save({f"bert.{key}": tensor for key, tensor in state.items()}, legacy / "pytorch_model.bin")
    (legacy / "vocab.txt").write_text("\n".join(vocab) + "\n", encoding="utf-8")
    write_json(legacy / "tokenizer_config.json", {"do_lower_case": True})

    vectors = cls_vectors(model, [tokenizer.encode(text.lower()).ids for text in TINY_TEXTS])
    write_cases("tiny.json", "tiny", [{"text": text} for text in TINY_TEXTS], vectors)


def main() -> None:
    make_tiny()
    cases = [{"text": text} for text in TEXTS]

    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    write_cases("minilm.json", name, cases, sentence_vectors(name, TEXTS))

    name = "google-bert/bert-base-multilingual-cased"
    token_ids = AutoTokenizer.from_pretrained(name)(TEXTS).input_ids
    write_cases("mbert_cls.json", name, cases, cls_vectors(AutoModel.from_pretrained(name), token_ids))

    name = "intfloat/e5-small-v2"
    cases = [{"text": text, "role": role} for text in E5_TEXTS for role in ("query", "passage")]
    write_cases("e5.json", name, cases, sentence_vectors(name, [f"{c['role']}: {c['text']}" for c in cases]))


if __name__ == "__main__":
    main()

"""The parts of a system description that the rules demand: what the system is, and its data."""

import json

from cmrc.submission.markup import Manifest, Pick, as_text, code, table
from cmrc.submission.sources import Use

# By the `reader` of a model's manifest.
_ARCHITECTURES = {
    "recurrent": (
        "A bidirectional GRU encodes the passage and the question. Attention over attention (Cui "
        "et al., ACL 2017) weighs each position, and a word's probability is the sum over its "
        "positions. The settings say what is added: frozen vectors, match features, an encoder's "
        "states, and re-ranking.",
        "用双向 GRU 编码篇章和问题，由 Attention-over-Attention（Cui 等，ACL 2017）给各位置加权，"
        "一个词的概率是它所在各位置之和。是否另用固定向量、匹配特征、编码器的状态和重排序，见下列设置。",
    ),
    "pretrained": (
        "A pretrained transformer encodes the passage and the question. Its own weights are "
        "frozen, and low-rank adapters (Hu et al., ICLR 2022) are trained. A head with attention "
        "over attention (Cui et al., ACL 2017) weighs each position, and a word's probability is "
        "the sum over its positions.",
        "用预训练的 Transformer 编码篇章和问题，其权重固定，只训练低秩适配器（Hu 等，ICLR 2022）。"
        "输出层用 Attention-over-Attention（Cui 等，ACL 2017）给各位置加权，"
        "一个词的概率是它所在各位置之和。",
    ),
}
_USES = {
    Use.CONTEST: (
        "These are behind the weights that answer the contest's questions:",
        "回答比赛题目的权重来自：",
    ),
    Use.OTHER_TASKS: (
        "These trained only the weights for other tasks, which a `doc_query` file never uses:",
        "以下数据只用于训练其他任务的权重，回答 `doc_query` 文件时不会用到：",
    ),
    Use.VALIDATION: (
        "These only validated: they chose an epoch or a calibration, and trained no weight:",
        "以下数据只用于验证，即选择训练轮次或校准概率，没有用来训练权重：",
    ),
}


def kind(manifest: Manifest, pick: Pick) -> str:
    count, single = len(manifest["systems"]), code(manifest["single"])
    if count == 1:
        return pick("**Single model.**", "**单模型。**")
    choice = pick("the best on the validation files below", "它在下列验证集上成绩最好")
    if not manifest["validation"]:
        choice = pick("the first named, as none was scored", "因未做验证，取第一个模型")
    return pick(
        f"**Ensemble** of {count} models, which averages their probabilities. "
        f"`./run.sh DEV PREDICT --single` runs one model alone: {single}, {choice}.",
        f"**多模型融合**：对 {count} 个模型的概率取平均。"
        f"`./run.sh DEV PREDICT --single` 只运行单模型 {single}（{choice}）。",
    )


def models(manifest: Manifest, pick: Pick) -> str:
    return "\n\n".join(_model(model, pick) for model in manifest["models"])


def _model(model: Manifest, pick: Pick) -> str:
    rows = [(code(name), count) for name, count in model["parameters"].items()]
    if encoder := model["encoder"]:
        source = encoder["source"]
        source = as_text(source) if source else pick("from a folder", "来自本地目录")
        layout = pick(
            "The pretrained encoder, {}: {layers} layers, {width:,} wide, with {heads} heads",
            "预训练编码器（{}）：{layers} 层，宽 {width:,}，{heads} 个注意力头",
        )
        rows.insert(0, (layout.format(source, **encoder), encoder["parameters"]))
    rows.append((pick("In all", "合计"), sum(count for _, count in rows)))
    settings = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in model["settings"].items())
    parts = [
        f"### {code(model['name'])}",
        pick(*_ARCHITECTURES.get(model["reader"], ("", ""))),
        table(pick("Part|Parameters", "部分|参数量"), [(part, f"{n:,}") for part, n in rows]),
        pick(
            "Its preset is {}. Its settings, as last trained: {}.",
            "预设为 {}。最后一次训练的设置：{}。",
        ).format(as_text(model["preset"]), ", ".join(map(code, settings))),
    ]
    return "\n\n".join(filter(None, parts))


def data(manifest: Manifest, pick: Pick) -> str:
    sources = manifest["sources"]
    parts = [_verdict(manifest, pick)]
    head = pick("Source|Origin|Model|By|From|Terms", "数据|类别|模型|作者|出处|许可条款")
    for use, opening in _USES.items():
        if rows := [_source(source, pick) for source in sources if source["use"] == use]:
            parts += [pick(*opening), table(head, rows)]
    files = [
        (
            as_text(file["file"]),
            _origin(not file["outside"], pick),
            pick("the contest", "比赛") if file["for_contest"] else pick("other tasks", "其他任务"),
            code(file["sha256"][:16]),
        )
        for file in manifest["training_files"]
    ]
    parts += [
        pick(
            "Training used these files, or questions made from them. A file's source is known by "
            "its name, and `tune` and `report` are parts of the official validation files.",
            "训练使用了以下文件，或由其自动生成的问题。文件的出处按文件名判断；"
            "`tune` 和 `report` 是官方验证集的子集。",
        ),
        table(pick("File|Origin|For|SHA-256 begins", "文件|类别|用途|SHA-256 前缀"), files),
    ]
    return "\n\n".join(parts)


def _verdict(manifest: Manifest, pick: Pick) -> str:
    uses = {source["use"] for source in manifest["sources"] if not source["official"]}
    if not uses:
        return pick("**No outside data was used.**", "**未使用外部数据。**")
    if uses == {Use.VALIDATION}:
        return pick("**Outside data was used, only to validate.**", "**外部数据仅用于验证。**")
    if any(model["encoder"] for model in manifest["models"]):
        return pick(
            "**Outside data was used.** The pretrained encoder is outside data too, and so is the "
            "text that it was pretrained on.",
            "**使用了外部数据。** 预训练编码器及其预训练语料也属于外部数据。",
        )
    return pick("**Outside data was used.**", "**使用了外部数据。**")


def _origin(official: bool, pick: Pick) -> str:
    return pick("official", "官方") if official else pick("outside", "外部")


def _source(source: Manifest, pick: Pick) -> list[str]:
    name = pick(source["name"], source["chinese"] or source["name"])
    facts = [_origin(source["official"], pick), ", ".join(map(code, source["models"]))]
    if source["terms"] is None:
        return [as_text(name), *facts, "", "", pick("**Not known to cmrc**", "**cmrc 无从得知**")]
    return [name, *facts, source["by"], source["address"], source["terms"]]

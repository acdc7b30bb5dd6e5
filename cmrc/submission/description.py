"""A bundle's system description, in English and in Chinese, from its manifest."""

import re
from collections.abc import Callable, Iterable, Sequence
from string import Template
from typing import Any

from cmrc.submission.wheels import name_and_version
from cmrc.support.errors import printable
from cmrc.support.installation import PACKAGE

# Picks one of an English and a Chinese text.
Pick = Callable[[str, str], str]
Manifest = dict[str, Any]

_PLAIN_NAME = re.compile(r"(?!.*www\.)[^\W_]+(?:[-._ ][^\W_]+)*", re.IGNORECASE)


def describe(manifest: Manifest, credits: Sequence[str]) -> dict[str, str]:
    """The text of each file, by its name."""
    languages: dict[str, Pick] = {"README.md": lambda en, _: en, "README.zh.md": lambda _, zh: zh}
    libraries = ", ".join(" ".join(name_and_version(wheel)) for wheel in manifest["wheels"])
    return {
        name: Template(
            (PACKAGE / "submission" / "files" / name).read_text(encoding="utf-8")
        ).substitute(
            version=manifest["cmrc"],
            kind=_kind(manifest, pick),
            models=_models(manifest, pick),
            validation=_validation(manifest, pick),
            data=_data(manifest, credits, pick),
            platform=_platform(manifest, pick),
            python=manifest["python"],
            libraries=libraries,
        )
        for name, pick in languages.items()
    }


def accuracy(right: int, total: int) -> str:
    return f"{right / total:.2%} ({right}/{total})"


def _code(text: str) -> str:
    """A code span, inside which Markdown has no links, tags or emphasis."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return f"{fence}{space}{printable(text)}{space}{fence}"


def _name(text: str) -> str:
    """A name that the user chose, as text."""
    return text if _PLAIN_NAME.fullmatch(text) else _code(text)


def _table(head: str, rows: Iterable[Sequence[object]]) -> str:
    names = head.split("|")
    lines = [names, ["---"] * len(names), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _kind(manifest: Manifest, pick: Pick) -> str:
    count, single = len(manifest["systems"]), _code(manifest["single"])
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


def _models(manifest: Manifest, pick: Pick) -> str:
    def encoder(model: Manifest) -> str:
        if not model["encoder"]:
            return pick("none", "无")
        source = model["encoder"]["source"]
        return _name(source) if source else pick("one from a folder", "本地目录中的编码器")

    rows = [(_code(m["name"]), _name(m["preset"]), encoder(m)) for m in manifest["models"]]
    return _table(pick("Model|Preset|Pretrained encoder", "模型|预设|预训练编码器"), rows)


def _validation(manifest: Manifest, pick: Pick) -> str:
    target = f"{manifest['platform']}, Python {manifest['python']}"
    parts = []
    if not manifest["tried"]:
        parts.append(
            pick(
                f"**This bundle has not been run on its target ({target}).** Run `--check` there.",
                f"**本提交包尚未在目标环境（{target}）中运行过。** 请先在该环境中运行 `--check`。",
            )
        )
    if not manifest["validation"]:
        return "\n\n".join([*parts, pick("No validation file was scored.", "未在验证集上评测。")])
    on = manifest["measured_on"]
    machine = f"{on['platform']}, Python {on['python']}, {on['processor']}"
    source = pick("this bundle's `run.sh`", "本提交包的 `run.sh` ")
    if not manifest["tried"]:
        source = pick(
            "the same `run.sh`, code and weights with another machine's wheels",
            "相同的 `run.sh`、代码和权重（依赖库换成了打包机器的版本）",
        )
    parts.append(
        pick(
            f"These figures come from {source}, on {on['cores']} cores ({machine}). Time and "
            "memory are for the whole file, start-up included; more cores take less time and more "
            "memory. Another kind of processor may round differently, and change a few answers.",
            f"以下结果由{source}在 {on['cores']} 核机器（{machine}）上测得。"
            "耗时和内存按整个文件计，含启动时间；核数越多，耗时越短、内存越大。"
            "不同型号的处理器舍入略有差异，个别答案可能不同。",
        )
    )
    tracks = {"cloze": pick("cloze", "填空类"), "user": pick("user", "用户提问类")}
    rows = [
        (
            tracks[score["track"]],
            _name(file["file"]),
            _code(run["model"]) if run["model"] else pick("ensemble", "融合"),
            accuracy(score["right"], score["total"]),
            f"{run['seconds']:,.0f} s",
            f"{run['peak_megabytes']:,} MB",
            _code(run["predictions"]),
        )
        for file in manifest["validation"]
        for run in file["runs"]
        for score in run["scores"]
    ]
    head = pick(
        "Track|File|System|Accuracy|Time|Memory|Predictions",
        "任务|文件|系统|准确率|耗时|内存|预测结果",
    )
    parts.append(_table(head, rows))
    parts += filter(None, (_overlap(file, pick) for file in manifest["validation"]))
    return "\n\n".join(parts)


def _overlap(file: Manifest, pick: Pick) -> str:
    name, trained, total = _name(file["file"]), file["trained_on"], file["questions"]
    if not trained:
        if not file["selected_on"]:
            return ""
        return pick(
            f"Questions of {name} chose the epoch and the calibration.",
            f"{name} 中的问题曾用于选择训练轮次和概率校准。",
        )
    text = pick(
        f"**Warning: training used up to {trained} of the {total} questions of {name}, or their "
        "passages, so its score is too high.**",
        f"**警告：{name} 的 {total} 个问题中，至多 {trained} 个（或其篇章）曾用于训练，"
        "成绩因此偏高。**",
    )
    scores = file["runs"][0]["scores"]
    right, unseen = (sum(s[key] for s in scores) for key in ("unseen_right", "unseen_total"))
    if unseen:
        rest = accuracy(right, unseen)
        text += pick(f" On the others it is {rest}.", f" 其余问题的准确率为 {rest}。")
    return text


def _data(manifest: Manifest, credits: Sequence[str], pick: Pick) -> str:
    files, models = manifest["training_files"], manifest["models"]
    borrowed = []
    if any(model["encoder"] for model in models):
        borrowed.append(pick("- The pretrained encoder named above.", "- 上表所列的预训练编码器。"))
    if any(model["lexicon"] for model in models):
        borrowed.append(
            pick(
                "- Frozen word vectors (spaCy), character vectors (BERT) and word classes (jieba).",
                "- 固定的词向量（spaCy）、字向量（BERT）和词性（jieba）。",
            )
        )
    if any(file["outside"] for file in files):
        borrowed.append(pick("- The files marked as outside below.", "- 下表中标为外部的文件。"))
    parts = [pick("**No outside data was used.**", "**未使用外部数据。**")]
    if borrowed:
        parts = [pick("**Outside data was used:**", "**使用了外部数据：**"), "\n".join(borrowed)]
    origins = pick("official", "官方"), pick("outside", "外部")
    parts += [
        pick(
            "Training used these files, or questions made from them. A file counts as official "
            "if it has the name of one of the contest's, or of a part of one (`tune`, `report`).",
            "训练使用了以下文件，或由其自动生成的问题。文件名与评测官方文件或其子集（`tune`、`report`）"
            "相同的，记为官方数据。",
        ),
        _table(
            pick("File|Origin|SHA-256 begins", "文件|来源|SHA-256 前缀"),
            [(_name(f["file"]), origins[f["outside"]], _code(f["sha256"][:16])) for f in files],
        ),
    ]
    if credits:
        parts += [
            pick(
                "The weights that cmrc ships come from these sources. `MODEL_CARD.md` says more.",
                "cmrc 自带权重的数据出处如下，详见 `MODEL_CARD.md`。",
            ),
            "\n".join(credits),
        ]
    return "\n\n".join(parts)


def _platform(manifest: Manifest, pick: Pick) -> str:
    system, _, machine = manifest["platform"].partition("-")
    release = manifest["least_release"]
    if system == "macos":
        return pick(
            f"macOS {release} or later, on {machine}.", f"macOS {release} 及以上，{machine}。"
        )
    return pick(
        f"Linux on {machine}, with glibc {release} or later, and libstdc++.",
        f"{machine} 的 Linux，glibc {release} 及以上，并装有 libstdc++。",
    )

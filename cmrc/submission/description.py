"""A bundle's system description, in English and in Chinese, from its manifest."""

from string import Template

from cmrc.submission import declaration
from cmrc.submission.markup import Manifest, Pick, as_text, code, table
from cmrc.submission.runtime import GLIBC, LIBRARIES, LINUX
from cmrc.submission.timing import SERVER_CORES, SERVER_RATE, TEST_QUESTIONS
from cmrc.submission.wheels import name_and_version
from cmrc.support.installation import PACKAGE


def describe(manifest: Manifest) -> dict[str, str]:
    """The text of each file, by its name."""
    languages: dict[str, Pick] = {"README.md": lambda en, _: en, "README.zh.md": lambda _, zh: zh}
    libraries = ", ".join(" ".join(name_and_version(wheel)) for wheel in manifest["wheels"])
    return {
        name: Template(
            (PACKAGE / "submission" / "files" / name).read_text(encoding="utf-8")
        ).substitute(
            version=manifest["cmrc"],
            kind=declaration.kind(manifest, pick),
            models=declaration.models(manifest, pick),
            validation=_validation(manifest, pick),
            time=_time(manifest, pick),
            data=declaration.data(manifest, pick),
            machine=(_carried if manifest["carries_python"] else _needed)(manifest, pick),
            libraries=libraries,
        )
        for name, pick in languages.items()
    }


def accuracy(right: int, total: int) -> str:
    return f"{right / total:.2%} ({right}/{total})"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _machine(manifest: Manifest) -> str:
    return "{platform}, Python {python}, {processor}".format(**manifest["measured_on"])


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
    on, machine = manifest["measured_on"], _machine(manifest)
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
            as_text(file["file"]),
            code(run["model"]) if run["model"] else pick("ensemble", "融合"),
            accuracy(score["right"], score["total"]),
            f"{run['seconds']:,.0f} s",
            f"{run['peak_megabytes']:,} MB",
            code(run["predictions"]),
        )
        for file in manifest["validation"]
        for run in file["runs"]
        for score in run["scores"]
    ]
    head = pick(
        "Track|File|System|Accuracy|Time|Memory|Predictions",
        "任务|文件|系统|准确率|耗时|内存|预测结果",
    )
    parts.append(table(head, rows))
    parts += filter(None, (_overlap(file, pick) for file in manifest["validation"]))
    return "\n\n".join(parts)


def _overlap(file: Manifest, pick: Pick) -> str:
    name, trained, total = as_text(file["file"]), file["trained_on"], file["questions"]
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


def _time(manifest: Manifest, pick: Pick) -> str:
    if not (timing := manifest["timing"]):
        return pick(
            "No time was measured, since the bundle could not be run where it was made.",
            "打包的机器无法运行本提交包，因此没有测量耗时。",
        )
    cores, machine = manifest["measured_on"]["cores"], _machine(manifest)
    count, start_up = f"{timing['questions']:,}", f"{timing['start_up_seconds']:.0f} s"
    questions = pick("questions of the validation files", "道验证集题目")
    if timing["synthetic"]:
        questions = pick(
            "synthetic questions of the contest's length", "道与比赛篇章等长的合成题目"
        )
    here = pick(
        f"Measured on {count} {questions}, and scaled. Start-up takes {start_up} of it",
        f"在 {count} {questions}上实测，再按题数折算；其中启动占 {start_up}",
    )
    there = pick("Computed, and not measured", "推算所得，未经实测")
    rows = [
        (pick(f"{cores} cores ({machine})", f"{cores} 核（{machine}）"), timing["seconds"], here),
        (
            pick(
                f"The contest's server: {SERVER_CORES} cores of a Xeon E5-2650 v3",
                f"比赛服务器：Xeon E5-2650 v3，{SERVER_CORES} 核",
            ),
            timing["seconds_on_server"],
            there,
        ),
    ]
    head = pick(f"Machine|{TEST_QUESTIONS:,} questions|How", f"机器|{TEST_QUESTIONS:,} 题耗时|方法")
    work, rate, slowdown = f"{timing['core_seconds']:,.0f}", timing["int8_rate"], timing["slowdown"]
    method = pick(
        f"Here the questions take {work} core-seconds, and a core makes {rate} billion int8 "
        f"products a second. A core of the server, with AVX2 and no VNNI, can make "
        f"{SERVER_RATE:.0f} billion, so all work is taken to be {slowdown} times as slow there, "
        f"and the questions to be shared among {SERVER_CORES} cores. That is a rough figure. A "
        "second processor would nearly halve it.",
        f"这些题目在打包机器上共需 {work} 核·秒，每核每秒可做 {rate}×10⁹ 次 int8 乘加。"
        f"服务器只有 AVX2、没有 VNNI，每核每秒至多 {SERVER_RATE:.0f}×10⁹ 次，"
        f"故按全部计算耗时变为 {slowdown} 倍、题目由 {SERVER_CORES} 个核分担来推算。"
        "这只是粗略估计；若服务器有两颗处理器，耗时接近减半。",
    )
    return f"{table(head, [(name, duration(time), how) for name, time, how in rows])}\n\n{method}"


def _carried(manifest: Manifest, pick: Pick) -> str:
    versions = {package["name"]: package["version"] for package in manifest["runtime"]}
    held = ", ".join(f"{n} {v}" for n, v in versions.items() if n in ("python", *LIBRARIES))
    return pick(
        f"- Linux {LINUX} or later on x86_64, with `sh` and `/proc`, such as CentOS 6.6. cmrc's "
        f"tests imitate that kernel; no real {LINUX} kernel was tried.\n"
        f"- No Python or library of the machine's. `runtime/` holds glibc {GLIBC}, {held}, with "
        "their terms in `runtime/licences/`.",
        f"- x86_64 的 Linux {LINUX} 及以上，有 `sh` 和 `/proc` 即可，如 CentOS 6.6。"
        f"cmrc 的测试模拟了该内核，但没有在真正的 {LINUX} 内核上运行过。\n"
        f"- 不使用本机的 Python 和任何库。`runtime/` 中自带 glibc {GLIBC}, {held}，"
        "许可条款见 `runtime/licences/`。",
    )


def _needed(manifest: Manifest, pick: Pick) -> str:
    system, _, machine = manifest["platform"].partition("-")
    release, python = manifest["least_release"], manifest["python"]
    platform = pick(
        f"Linux on {machine}, with glibc {release} or later, and libstdc++. CentOS 6 is too old.",
        f"{machine} 的 Linux，glibc {release} 及以上，并装有 libstdc++。CentOS 6 不满足此要求。",
    )
    if system == "macos":
        platform = pick(
            f"macOS {release} or later, on {machine}.", f"macOS {release} 及以上，{machine}。"
        )
    return f"- {platform}\n" + pick(
        f"- CPython {python}, and no other version. It needs no packages, pip or venv. If it is "
        "not on the `PATH`, name it: `PYTHON=/path/to/python ./run.sh DEV PREDICT`.",
        f"- CPython {python}，其他版本均不可用；无需第三方库、pip 或 venv。若它不在 `PATH` 中，"
        "请指定路径：`PYTHON=/path/to/python ./run.sh DEV PREDICT`。",
    )

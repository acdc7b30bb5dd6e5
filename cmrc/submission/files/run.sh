#!/bin/sh
# Answer a question file:  ./run.sh DEV PREDICT
# Try this machine first:  ./run.sh --check
# README.md says more, and README.zh.md says it in Chinese.

# With standard error closed, Python would print its messages among the answers.
true >&2 || exec 2>/dev/null

# What the libraries were built for.
need_system=@system@
need_machine=@machine@
need_release=@release@ # of glibc, or of macOS
need_python=@python@
carries_python=@carries_python@ # and its own C library, so that it needs neither

unsuitable() {
    printf 'cmrc: %s\n' "$1" "$2" >&2
    exit 3
}

# is_older 2.9 2.28 is true.
is_older() {
    major=${1%%.*}
    minor=${1#"$major"}
    minor=${minor#.}
    minor=${minor%%[!0-9]*}
    [ "$major" -lt "${2%.*}" ] || { [ "$major" -eq "${2%.*}" ] && [ "${minor:-0}" -lt "${2#*.}" ]; }
}

found="$(uname -s) $(uname -m)"
if [ "$found" != "$need_system $need_machine" ]; then
    unsuitable \
        "this bundle is for $need_system $need_machine, and this machine is $found. Use such a machine, or ask for a bundle made with another --platform." \
        "本提交包适用于 $need_system ${need_machine}，而本机是 ${found}。请更换机器，或用其他 --platform 重新打包。"
fi

self=$(readlink -f "$0" 2>/dev/null) || self=$0
case $self in
*/*) folder=${self%/*} ;;
*) folder=. ;;
esac

# These flags shut out the machine's own packages and settings.
flags="-I -S -B -X utf8"

if $carries_python; then
    python=$folder/runtime/python
    # start.py verifies every file, but first this much must work.
    loads='import runpy, sys; runpy.run_path(sys.argv[1])'
    if said=$({ "$python" $flags -c "$loads" "$folder/start.py" </dev/null; } 2>&1); then
        exec "$python" $flags "$folder/start.py" "$@"
    fi
    changed=$(cd "$folder" && LC_ALL=C sha256sum -c SHA256SUMS 2>/dev/null | while read -r name state; do
        case $name$state in
        runtime/*:FAILED* | start.py:FAILED*) echo "${name%:}" && break ;;
        esac
    done)
    if [ -n "$changed" ]; then
        printf 'cmrc: %s\n' \
            "$folder/$changed: is missing or does not match its checksum. Unpack the archive again with tar, into an empty folder." \
            "$folder/$changed 缺失或已损坏。请用 tar 把压缩包重新解压到空目录。" >&2
        exit 2
    elif [ ! -d /proc/self/fd ]; then
        unsuitable \
            "this bundle needs /proc, which is not mounted. Mount it." \
            "本提交包需要 /proc，请先挂载。"
    elif [ -f "$python" ] && [ ! -x "$python" ]; then
        unsuitable \
            "this bundle is in a folder where its programs may not run. Unpack it with tar, on a disk that is not mounted noexec." \
            "本提交包所在的目录不允许运行程序。请用 tar 把它解压到未以 noexec 挂载的磁盘上。"
    fi
    unsuitable \
        "$python: does not start (${said:-no message}). Unpack the archive again with tar, on a machine as README.md describes." \
        "提交包自带的 Python 无法启动。请在符合 README.zh.md 要求的机器上，用 tar 重新解压。"
fi

if [ "$need_system" = Darwin ]; then
    base=macOS
    release=$(sw_vers -productVersion 2>/dev/null)
    examples="macOS $need_release"
else
    base=glibc
    release=$(getconf GNU_LIBC_VERSION 2>/dev/null) || release=$(ldd --version 2>&1)
    case $release in
    *musl*) release=musl ;;
    *) release=${release%%"
"*} && release=${release##* } ;;
    esac
    examples="Debian 10, Ubuntu 20.04, RHEL 8"
fi
case $release in
musl) found=musl ;;
[0-9]*) found= && is_older "$release" "$need_release" && found="$base $release" ;;
*) found= ;; # unknown, so let the libraries try
esac
if [ -n "$found" ]; then
    unsuitable \
        "this bundle needs $base $need_release or later, and this machine has $found. Use $examples or later. For linux-x86_64, a bundle made without --python has no such need." \
        "本提交包需要 $base $need_release 或更高版本，而本机是 ${found}。请使用 $examples 及以上的系统；linux-x86_64 的提交包若不加 --python 打包，则没有此要求。"
fi

# Python 2 must be able to run this too.
probe='import platform, sys
threads = "t" if "t" in getattr(sys, "abiflags", "") else ""
machine = platform.machine() if sys.maxsize > 2**32 else "32-bit"
print("%s %d.%d%s %s" % ((platform.python_implementation(),) + sys.version_info[:2] + (threads, machine)))'

seen=
for python in "${PYTHON:-python$need_python}" python3 python python2; do
    # From /, so that no file in the current folder stands in for a module.
    case $python in
    /*) ;;
    */*) python=$PWD/$python ;;
    esac
    if found=$(cd / && "$python" -E -S -B -c "$probe" 2>/dev/null </dev/null); then
        if [ "$found" = "CPython $need_python $need_machine" ]; then
            exec "$python" $flags "$folder/start.py" "$@"
        fi
        seen="${seen:+$seen, }$python = $found"
    fi
    if [ -n "${PYTHON:-}" ]; then
        seen=${seen:-"PYTHON=$PYTHON does not run"}
        break
    fi
done
unsuitable \
    "this bundle needs CPython $need_python for $need_machine, and no other version (found: ${seen:-no Python}). Install it, or name it in PYTHON. It needs no packages." \
    "本提交包需要 $need_machine 的 CPython ${need_python}，其他版本均不可用。请安装该版本，或用环境变量 PYTHON 指定其路径；无需安装任何第三方库。"

#!/bin/sh
# Answer a question file:  ./run.sh DEV PREDICT
# Try this machine first:  ./run.sh --check
# README.md says more, and README.zh.md says it in Chinese.

# With standard error closed, Python would print its messages among the answers.
true >&2 || exec 2>/dev/null

# What the wheels were built for.
need_system=@system@
need_machine=@machine@
need_release=@release@ # of glibc, or of macOS
need_python=@python@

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
        "this bundle needs $base $need_release or later, and this machine has $found. Use a newer system or a container of one: $examples or later." \
        "本提交包需要 $base $need_release 或更高版本，而本机是 ${found}。请使用较新的系统或其容器：$examples 及以上。"
fi

# Python 2 must be able to run this too.
probe='import platform, sys
threads = "t" if "t" in getattr(sys, "abiflags", "") else ""
machine = platform.machine() if sys.maxsize > 2**32 else "32-bit"
print("%s %d.%d%s %s" % ((platform.python_implementation(),) + sys.version_info[:2] + (threads, machine)))'

self=$(readlink -f "$0" 2>/dev/null) || self=$0
case $self in
*/*) folder=${self%/*} ;;
*) folder=. ;;
esac

seen=
for python in "${PYTHON:-python$need_python}" python3 python python2; do
    # From /, so that no file in the current folder stands in for a module.
    case $python in
    /*) ;;
    */*) python=$PWD/$python ;;
    esac
    if found=$(cd / && "$python" -E -S -B -c "$probe" 2>/dev/null </dev/null); then
        if [ "$found" = "CPython $need_python $need_machine" ]; then
            # These flags shut out the machine's own packages and settings.
            exec "$python" -I -S -B -X utf8 "$folder/start.py" "$@"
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

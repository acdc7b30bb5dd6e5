#!/bin/sh
# Start the bundle's own Python on the bundle's own C library, wherever this folder is.
runtime=${0%/*}

# The machine's libraries, locales and settings were made for another C library, or by Anaconda.
unset LD_LIBRARY_PATH LD_PRELOAD LD_AUDIT OPENSSL_CONF
export LC_ALL=C

case $runtime in
*:*) # Python looks for its libraries in a list of folders, which a colon would split
    exec 8<"$runtime/lib"
    export LD_LIBRARY_PATH=/proc/self/fd/8
    ;;
esac

# This Python names /proc/self/fd/9 as its loader.
exec "$runtime/@interpreter@" "$@" 9<"$runtime/lib/ld-linux-x86-64.so.2"

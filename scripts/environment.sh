# Sourced by the other scripts. `prepare EXTRAS` leaves $python naming the interpreter of .venv,
# with mcsim installed from this checkout, and makes the checkout the working folder.

prepare() {
    cd "$(dirname "$0")/.."
    find_python || create_environment
    # Install again only when the requirements have changed or the checkout has moved.
    stamp=".venv/installed$1"
    wanted="$(pwd; cat pyproject.toml constraints.txt)"
    if [ ! -f "$stamp" ] || [ "$(cat "$stamp")" != "$wanted" ]; then
        echo "Installing mcsim and its libraries into .venv ..." >&2
        "$python" -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".$1"
        printf '%s' "$wanted" > "$stamp"
    fi
}

find_python() {
    for python in .venv/bin/python .venv/Scripts/python.exe; do
        [ -x "$python" ] && return
    done
    return 1
}

create_environment() {
    # numba's last wheels for Intel Macs are for Python 3.13.
    suits='import platform, sys
intel_mac = sys.platform == "darwin" and platform.machine() == "x86_64"
sys.exit(sys.version_info < (3, 11) or intel_mac and sys.version_info >= (3, 14))'
    for candidate in python3 python python3.14 python3.13 python3.12 python3.11; do
        if "$candidate" -c "$suits" 2>/dev/null; then
            "$candidate" -m venv .venv || { rm -rf .venv; exit 1; }
            find_python
            return
        fi
    done
    echo "mcsim needs Python 3.11 or later (on an Intel Mac, at most 3.13), and none was found." >&2
    exit 1
}

# Shared by utils/quickstart, utils/test and .ci/run. Source it from the repository's root.

BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config flex bison llvm-22-dev liblld-22-dev
    libjansson-dev libprotobuf-c-dev protobuf-c-compiler libxxhash-dev libyaml-dev libzstd-dev zlib1g-dev)
TEST_PACKAGES=(llvm-22-tools lld-22 clang-22 python3-venv libamdhip64-dev chromium graphviz locales qemu-user
    libopenmpi-dev openmpi-bin
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross file fish groff-base vim zsh)

step() {
    printf '\n== %s\n' "$*"
}

is_debian_12() {
    grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# LLVM 22 is in that suite. An installed system lists it, but a root from debootstrap does not.
list_security_suite() {
    local mirror list=/etc/apt/sources.list.d/bookworm-security.list
    [[ -z $(apt-cache search --names-only '^llvm-22-dev$') ]] || return 0
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
    step "Adding the bookworm-security suite, in $list"
    echo "deb ${mirror%/}-security bookworm-security main" | as_root tee "$list"
    as_root apt-get update -qq
}

# On Debian 12, installs those of the packages that are missing.
install_packages() {
    local package missing=()
    is_debian_12 || return 0
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    step "Installing ${missing[*]}"
    as_root apt-get update -qq
    list_security_suite
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# On any system, stops with a list of everything that a build lacks.
check_build_tools() {
    local name llvm_config missing=()
    for name in cc c++ cmake ninja pkg-config flex bison protoc-gen-c; do
        command -v "$name" >/dev/null || missing+=("$name")
    done
    for name in jansson libprotobuf-c libxxhash yaml-0.1 libzstd zlib; do
        pkg-config --exists "$name" 2>/dev/null || missing+=("$name, with its headers")
    done
    llvm_config=$(command -v llvm-config-22 || command -v llvm-config || true)
    if [[ -z $llvm_config || $("$llvm_config" --version) != 22.* ]]; then
        missing+=("LLVM 22 and LLD 22, with their headers and llvm-config")
    elif [[ ! -e $("$llvm_config" --includedir)/lld/Common/Driver.h ]]; then
        missing+=("LLD 22's libraries and headers")
    fi
    ((${#missing[@]})) || return 0
    {
        echo "einkorn needs these; install them and run this again:"
        printf '  %s\n' "${missing[@]}"
        echo "Their Debian packages are among: ${BUILD_PACKAGES[*]}"
    } >&2
    exit 1
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local folder=$1 generator=()
    shift
    step "Building in $folder/"
    [[ -e $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" | grep -v '^\[[0-9 /%]*\] ' || ((PIPESTATUS[0] == 0))
}

# python_packages GROUP...: installs utils/setup/GROUP.txt into .venv, and puts that on the PATH.
# The group `bare` comes without what its packages depend on.
python_packages() {
    local group options
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    for group in "$@"; do
        cmp -s "utils/setup/$group.txt" ".venv/$group.txt" && continue
        step "Installing Python packages: $group"
        options=(--quiet)
        [[ $group != bare ]] || options+=(--no-deps)
        .venv/bin/pip install "${options[@]}" --requirement "utils/setup/$group.txt"
        cp "utils/setup/$group.txt" .venv/
    done
    PATH=$PWD/.venv/bin:$PATH
}

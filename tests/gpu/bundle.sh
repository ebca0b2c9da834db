#!/usr/bin/env bash
# Packs what verify.py needs into build/shunt-gpu.tar.gz. The other machine supplies glibc, libstdc++ and CUDA.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
bundle=$folder/shunt-gpu
mkdir -p "$bundle/lib"

while [ $# -gt 0 ]; do
  case $1 in
    --conformance | --data) cp -rL --no-preserve=ownership "${2:?$1 needs a folder}" "$bundle/${1#--}" && shift 2 ;;
    *) echo "usage: ./run bundle [--conformance DIR] [--data DIR]" >&2 && exit 2 ;;
  esac
done
chmod -R u+w "$bundle"

cd "$root"
programs=(build/{shunt,libshunt.so,libshunt_cuda.so,examples/mlp,examples/cnn,tests/cuda-tests,tests/benchmarks/benchmarks})
cp --parents "${programs[@]}" tests/benchmarks/*.{cpp,h,py} "$bundle"
cp tests/gpu/verify.py "$bundle"
ldd "${programs[@]}" | awk '$2 == "=>" && $1 !~ /^lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|shunt.*|cu.*|nv.*)\.so/ { print $3 }' |
  sort -u | xargs cp -t "$bundle/lib"
tar -C "$folder" -czf build/shunt-gpu.tar.gz.part shunt-gpu
mv build/shunt-gpu.tar.gz{.part,}
echo "Unpack $root/build/shunt-gpu.tar.gz on a machine with a GPU, and run shunt-gpu/verify.py."

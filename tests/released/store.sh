#!/usr/bin/env bash
# Have a release run small.yaml and commands.txt on synthetic data, and pack what it stored.
# Usage, with the environment active: tests/released/store.sh COMMIT VERSION
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=/tmp/pairflow-$2
mkdir "$work" "$work/code" "$work/study"
trap 'rm -rf "$work"' EXIT
git -C "$here/../.." archive "$1" | tar -x -C "$work/code"
export PYTHONPATH=$work/code/src:$work/code/tests
cd "$work/study"

cp "$here/small.yaml" .
python - <<'END'
from support.encoders import save_tiny_encoder
from pairflow.sources.synthetic import corpus

rows = corpus(items=100, per_item=8)
rows.to_csv("annotations.csv", index=False)
rows[["item", "text"]].drop_duplicates().to_csv("texts.csv", index=False)
save_tiny_encoder("encoder", rows["text"])
END
printf 'variable,level,share\nsex,female,.8\nsex,male,.2\n' > people.csv
printf 'age,%s,.25\n' 18-29 30-44 45-64 65+ >> people.csv

pairflow() { python -c 'from pairflow.cli import main; raise SystemExit(main())' "$@"; }
pairflow run small.yaml
while read -ra words; do pairflow "${words[@]}"; done < "$here/commands.txt"
mv study.yaml out/

# Snakemake's records stay, since they could trigger reruns. Pages and pictures are too large.
find .snakemake -mindepth 1 -maxdepth 1 ! -name metadata -exec rm -rf {} +
find .snakemake -type f -exec sed -i "s|$(command -v python)[0-9.]*|python|g" {} +
find . \( -name '*.html' -o -name '*.png' -o -name '*.pdf' -o -name '*.log' \) -delete
tar --format=posix --owner=0 --group=0 -c . | xz -9e > "$here/$2.tar.xz"

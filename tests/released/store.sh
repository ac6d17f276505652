#!/usr/bin/env bash
# Have a release run small.yaml and commands.txt on synthetic data, and pack what it stored.
# Usage, with the environment active: tests/released/store.sh COMMIT
set -euo pipefail
here=$(dirname "$(realpath "$0")")
work=/tmp/pairflow-$1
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
pairflow run small.yaml --config runs_per_job=3
while read -ra words; do pairflow "${words[@]}"; done < "$here/commands.txt"
mv study.yaml out/

# One more run is killed in its fourth and last step. What it would have predicted goes to out/.
one_more=(models=tiny datasets=soft seeds=2 checkpoint_minutes=0)
pairflow run small.yaml --config "${one_more[@]}" results="$work/unbroken"
cp "$work"/unbroken/small/train/*/*/*/tiny/soft/1/2/*/predictions.parquet out/unbroken.parquet
cat > "$work/code/src/sitecustomize.py" <<'END'
import itertools, os, signal, sys

if "train" in sys.orig_argv:
    from torch.optim.optimizer import register_optimizer_step_post_hook

    steps = itertools.count(1)
    register_optimizer_step_post_hook(
        lambda *_: next(steps) == 4 and os.kill(os.getpid(), signal.SIGKILL)
    )
END
pairflow run small.yaml --config "${one_more[@]}" || true
ls results/small/train/*/*/*/tiny/soft/1/2/checkpoints/*.safetensors

# Snakemake's records stay, since they could trigger reruns. Pages and pictures are too large.
find .snakemake -mindepth 1 -maxdepth 1 ! -name metadata -exec rm -rf {} +
grep -rlZF "$(command -v python)" . | xargs -0r sed -i "s|$(command -v python)[0-9.]*|python|g"
find . \( -name '*.html' -o -name '*.png' -o -name '*.pdf' -o -name '*.log' \) -delete
tar --format=posix --owner=0 --group=0 -c . | xz -9e > "$here/$1.tar.xz"

# The short form against the long one, and the short form's learning rates: see docs/speed.md.
#   snakemake --cores 2 --config study=benchmarks/forms.yaml
source: kern2023
tasks: [offensive_language]
split: {train: [1, 2000], dev: [2001, 2500], test: [2501, 3000]}
simulation:
  beta: [0.3]
  types:
    A: {share: 0.5, shift: -1}
    B: {share: 0.5, shift: 1}
datasets:
  adjusted: {pool: {A: 6, B: 3}, adjust: replicate}
models: [minilm, minilm-long]
seeds: [10]
recipes:
  minilm-long: # the paper's recipe, on the encoder of `minilm`
    encoder: sentence-transformers/all-MiniLM-L6-v2
    revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    merge_items: false
    learning_rate: 3.0e-5
    warmup_steps: 500
    select_by: f1

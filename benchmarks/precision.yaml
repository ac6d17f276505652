# Mixed precision against fp32. benchmarks/precision.py runs it.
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
models: [minilm]
seeds: [10, 42, 512]

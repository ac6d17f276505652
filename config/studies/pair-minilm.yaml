# A version of pair.yaml that a laptop can train: 48 runs. The recalibrated datasets reuse runs.
source: kern2023
tasks: [offensive_language, hate_speech]
split: {train: [1, 2000], dev: [2001, 2500], test: [2501, 3000]} # by tweet id
simulation:
  annotations_sampled: 12
  beta: [0.1, 0.2, 0.3]
  types:
    A: {share: 0.5, shift: -1}
    B: {share: 0.5, shift: 1}
datasets:
  representative: {pool: {A: 6, B: 6}}
  non_representative_1: {pool: {A: 6, B: 3}}
  non_representative_2: {pool: {A: 9, B: 3}}
  adjusted: {pool: {A: 6, B: 3}, adjust: replicate}
  recalibrated_1: {pool: {A: 6, B: 3}, recalibrate: true}
  recalibrated_2: {pool: {A: 9, B: 3}, recalibrate: true}
subsets:
  all: {}
  difficult: {p: [0.4, 0.6]}
models: [minilm]
seeds: [10]

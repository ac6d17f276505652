# A small version of pair.yaml, on synthetic comments that pairflow generates. It downloads nothing.
source: synthetic
tasks: [rude, sarcastic]
split: {train: 0.6, dev: 0.15, test: 0.25}
simulation:
  annotations_sampled: 12
  beta: [0.1, 0.2, 0.3] # how much the two types of annotator disagree
  types:
    A: {share: 0.5, shift: -1}
    B: {share: 0.5, shift: 1}
groups: [age, gender] # the audit compares the synthetic annotators by these
datasets:
  representative: {pool: {A: 6, B: 6}} # labels per item from each type
  non_representative_1: {pool: {A: 6, B: 3}}
  non_representative_2: {pool: {A: 9, B: 3}}
  adjusted: {pool: {A: 6, B: 3}, adjust: replicate}
subsets:
  all: {}
  difficult: {p: [0.4, 0.6]} # comments that 40 to 60% of the ratings call positive
models: [linear]

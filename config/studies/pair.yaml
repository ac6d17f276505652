# The study of the PAIR paper (Eckman et al., arXiv:2501.06826): 480 runs of RoBERTa.
source: kern2023
tasks: [offensive_language, hate_speech]
split: {train: [1, 2000], dev: [2001, 2500], test: [2501, 3000]} # by tweet id
simulation:
  annotations_sampled: 12
  beta: [0.05, 0.10, 0.15, 0.20, 0.25, 0.30] # how much the two types of annotator disagree
  types:
    A: {share: 0.5, shift: -1}
    B: {share: 0.5, shift: 1}
datasets:
  representative: {pool: {A: 6, B: 6}} # labels per item from each type
  non_representative_1: {pool: {A: 6, B: 3}}
  non_representative_2: {pool: {A: 9, B: 3}}
  adjusted: {pool: {A: 6, B: 3}, adjust: replicate}
subsets:
  all: {}
  difficult: {p: [0.4, 0.6]} # tweets that 40 to 60% of the ratings call positive
models: [roberta]
seeds: [10, 42, 512, 1010, 3344]

# Compares ways to adjust on three simulated pools. A name such as weight_7_3 means the method
# `weight`, on a pool with 7 labels of type A and 3 of type B per item.
source: kern2023
tasks: [offensive_language, hate_speech]
split: {train: [1, 2000], dev: [2001, 2500], test: [2501, 3000]} # by tweet id
simulation:
  beta: [0.3]
  types:
    A: {share: 0.5, shift: -1}
    B: {share: 0.5, shift: 1}
datasets:
  representative: {pool: {A: 6, B: 6}}

  skewed_6_3: {pool: {A: 6, B: 3}}
  nearest_6_3: {pool: {A: 6, B: 3}, adjust: replicate, rounding: nearest}
  exact_6_3: {pool: {A: 6, B: 3}, adjust: replicate}
  weight_6_3: {pool: {A: 6, B: 3}, adjust: weight}
  resample_6_3: {pool: {A: 6, B: 3}, adjust: resample}
  downsample_6_3: {pool: {A: 6, B: 3}, adjust: downsample}
  mix_6_3: {pool: {A: 6, B: 3}, adjust: mix}
  recalibrated_6_3: {pool: {A: 6, B: 3}, recalibrate: true}
  softened_6_3: {pool: {A: 6, B: 3}, adjust: weight, strength: 0.5, recalibrate: true}

  skewed_7_3: {pool: {A: 7, B: 3}}
  nearest_7_3: {pool: {A: 7, B: 3}, adjust: replicate, rounding: nearest}
  exact_7_3: {pool: {A: 7, B: 3}, adjust: replicate}
  weight_7_3: {pool: {A: 7, B: 3}, adjust: weight}
  resample_7_3: {pool: {A: 7, B: 3}, adjust: resample}
  downsample_7_3: {pool: {A: 7, B: 3}, adjust: downsample}
  mix_7_3: {pool: {A: 7, B: 3}, adjust: mix}
  recalibrated_7_3: {pool: {A: 7, B: 3}, recalibrate: true}
  softened_7_3: {pool: {A: 7, B: 3}, adjust: weight, strength: 0.5, recalibrate: true}

  skewed_11_1: {pool: {A: 11, B: 1}}
  nearest_11_1: {pool: {A: 11, B: 1}, adjust: replicate, rounding: nearest}
  exact_11_1: {pool: {A: 11, B: 1}, adjust: replicate}
  weight_11_1: {pool: {A: 11, B: 1}, adjust: weight}
  resample_11_1: {pool: {A: 11, B: 1}, adjust: resample}
  downsample_11_1: {pool: {A: 11, B: 1}, adjust: downsample}
  mix_11_1: {pool: {A: 11, B: 1}, adjust: mix}
  recalibrated_11_1: {pool: {A: 11, B: 1}, recalibrate: true}
  softened_11_1: {pool: {A: 11, B: 1}, adjust: weight, strength: 0.5, recalibrate: true}
models: [linear]
replicates: 10

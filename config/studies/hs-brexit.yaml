# Compares ways to adjust six real annotators, in two groups of three. The population is made up,
# and is mostly group 2.
source:
  name: hs_brexit
  files:
    - url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_2-2023/HS-Brexit_dataset/HS-Brexit_train.json
      sha256: d204d83c7b1a73f037b3aff36aac61357c08a96f96292a37ac7655eb562d81fb
    - url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_2-2023/HS-Brexit_dataset/HS-Brexit_dev.json
      sha256: 77c17f95985cbb6db47ffcda637e717a9074f2660e15b5c0c1f9006f50da60a7
    - url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_2-2023/HS-Brexit_dataset/HS-Brexit_test.json
      sha256: 24e5e1615818ff6e3b96e50245cfe10636ef8ec0ea51f2c2a60acb68858fd195
  labels: {hate_speech: label}
  credit: HS-Brexit, by Akhtar et al. 2021, as LeWiDi 2023 published it.
tasks: [hate_speech]
population: hs-brexit-population.csv
datasets:
  unadjusted: {}
  weighted: {adjust: weight}
  recalibrated: {recalibrate: true}
  softened: {adjust: weight, strength: 0.5, recalibrate: true}
models: [linear]
replicates: 20

# Adjusts real annotators to US adults, on sarcasm ratings from 1 to 6 (CSC's dev and test files).
source:
  name: csc
  files:
    - url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_3-2025/CSC/CSC_dev.json
      sha256: e20b142573639c50640b2ab720d79d348005b174e36bc8332fbadbfd53160be5
    - url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_3-2025/CSC/CSC_test.json
      sha256: 80b7c33bd11de5bf6637876b73d923735029e8732eda3eba3f7b8b257f7b4181
  annotators:
    url: https://raw.githubusercontent.com/Le-Wi-Di/le-wi-di.github.io/45d7b06e4c36b59472d6bdf9281f7f1e395eb0e0/LeWiDi_3-2025/CSC/CSC_annotators_meta.json
    sha256: 06a4b494e6cbb7f4b5636efd7f6174316c3311ab870988bcedbfa4fd3cfac4bd
  labels: {sarcasm: label}
  credit: CSC, by Jang and Frassinelli 2024 (MIT licence), as LeWiDi 2025 published it.
tasks: [sarcasm]
population: {file: us-adults, on: [sex, age]}
groups: [sex, age]
datasets:
  unadjusted: {}
  adjusted: {adjust: weight}
models: [linear]
replicates: 10

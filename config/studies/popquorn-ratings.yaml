# Like popquorn.yaml, but with the five ratings as five classes.
source: {name: popquorn, positive: [], recode: popquorn-recode.csv}
tasks: [offensiveness]
population: {file: us-adults, on: [sex, age, race, education], unmatched: keep}
groups: [sex, race]
datasets:
  unadjusted: {}
  adjusted: {adjust: weight}
models: [linear]
replicates: 10

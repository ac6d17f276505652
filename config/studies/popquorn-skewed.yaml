# Compares ways to adjust real annotators. The population is all 262 annotators, so the truth is
# known, and the skewed pool is drawn from them so that it is too young.
source: {name: popquorn, recode: popquorn-skewed-recode.csv}
tasks: [offensiveness]
population: {file: pool, on: [age]}
groups: [age]
datasets:
  everyone: {}
  young: {keep_annotators: &young {age: {35-54: 0.3, 55+: 0.1}}}
  young_weighted: {keep_annotators: *young, adjust: weight}
  young_mixed: {keep_annotators: *young, adjust: mix}
  young_recalibrated: {keep_annotators: *young, recalibrate: true}
  young_softened: {keep_annotators: *young, adjust: weight, strength: 0.5, recalibrate: true}
models: [linear]
replicates: 20

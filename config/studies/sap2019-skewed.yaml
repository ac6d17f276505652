# Compares ways to adjust real annotators. The population is all 334 annotators, so the truth is
# known, and the skewed pool is drawn from them so that it is too young.
source: {name: sap2019, recode: sap2019-skewed-recode.csv}
tasks: [offensiveness]
population: {file: pool, on: [age]}
groups: [age]
datasets:
  everyone: {}
  skewed: {keep_annotators: &skew {age: {30-44: 0.3, 45+: 0.15}}}
  skewed_weighted: {keep_annotators: *skew, adjust: weight}
  skewed_recalibrated: {keep_annotators: *skew, recalibrate: true}
  skewed_softened: {keep_annotators: *skew, adjust: weight, strength: 0.5, recalibrate: true}
models: [linear]
replicates: 20

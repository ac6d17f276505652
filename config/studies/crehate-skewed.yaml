# Compares ways to adjust real annotators. The population is all the annotators, from five
# countries, and the skewed pool is drawn from them so that it is mostly from the US.
source: crehate
tasks: [hate_speech]
population: {file: pool, on: [nationality]}
groups: [nationality]
datasets:
  everyone: {}
  skewed: {keep_annotators: &skew {nationality: {United Kingdom: 0.3, Australia: 0.15, Singapore: 0.15, South Africa: 0.15}}}
  skewed_weighted: {keep_annotators: *skew, adjust: weight}
  skewed_recalibrated: {keep_annotators: *skew, recalibrate: true}
  skewed_softened: {keep_annotators: *skew, adjust: weight, strength: 0.5, recalibrate: true}
models: [linear]
replicates: 20

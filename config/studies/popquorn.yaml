# Real annotators, unadjusted against adjusted to US adults.
source:
  name: popquorn
  # It counts Arab Americans as white, as the census does. No level of the survey stands for
  # "some college", so it merges all those without a degree.
  recode: popquorn-recode.csv
tasks: [offensiveness]
population:
  file: us-adults
  on: [sex, age, race, education]
  unmatched: keep # the census has no level for non-binary people, who keep their share of the pool
datasets:
  unadjusted: {}
  adjusted: {adjust: replicate}
models: [linear]
replicates: 20

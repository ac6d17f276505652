# Tests whether adjusting POPQUORN's real annotators to US adults helps.
source:
  name: popquorn
  # This file counts Arab Americans as white, as the census does. It also merges all levels of
  # education below a degree, because POPQUORN has no level for "some college".
  recode: popquorn-recode.csv
tasks: [offensiveness]
population:
  file: us-adults
  on: [sex, age, race, education]
  unmatched: keep # non-binary annotators keep their share of the pool, since the census has no such level
datasets:
  unadjusted: {}
  adjusted: {adjust: replicate}
models: [linear]
replicates: 20

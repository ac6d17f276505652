# The study of van Raalte's thesis: it compares majority (hard) labels with vote shares (soft).
source: {name: mhs, recode: soft-labels-recode.csv}
tasks: [hate_speech]
groups: {by: ["age group:gender", race, age], min_annotations: 11}
split: {train: 0.7, dev: 0.15, test: 0.15} # the thesis does not state its split
datasets:
  hard: {labels: hard, item_weights: equal}
  soft: {labels: soft, item_weights: equal}
models: [bilstm]

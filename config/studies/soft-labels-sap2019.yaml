# Like soft-labels.yaml, on sap2019. A third dataset has soft labels weighted to US adults.
source: {name: sap2019, recode: soft-labels-recode.csv}
tasks: [offensiveness]
population: {file: us-adults, on: [gender, age, race]}
groups: {by: ["age group:gender", race, age], min_annotations: 11}
datasets:
  hard: {labels: hard, item_weights: equal}
  soft: {labels: soft, item_weights: equal}
  soft_weighted: {labels: soft, adjust: weight}
models: [bilstm]
seeds: [10, 42, 512, 1010, 3344]

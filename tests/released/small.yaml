source: {files: [annotations.csv]}
tasks: [rude]
split: {train: 0.6, dev: 0.2, test: 0.2}
population: {file: us-adults, on: [sex, age]}
datasets:
  replicated: {adjust: replicate}
  soft: {adjust: weight, labels: soft}
  mixed: {adjust: mix}
models: [linear, bilstm, tiny]
keep_models: [linear, bilstm, tiny]
recipes:
  linear: {ngrams: [2, 2]}
  bilstm: {embedding_size: 8, units: 4, dense_units: 4, epochs: 2}
  tiny: {encoder: ./encoder, epochs: 2, learning_rate: 0.01}
seeds: [1]

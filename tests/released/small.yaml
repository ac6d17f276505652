source: {files: [annotations.csv]}
tasks: [rude]
split: {train: 0.6, dev: 0.2, test: 0.2}
population: {file: us-adults, on: [sex, age]}
datasets:
  replicated: {adjust: replicate}
  soft: {adjust: weight, labels: soft}
  mixed: {adjust: mix}
  recalibrated: {recalibrate: true}
models: [linear, bilstm, tiny, swept]
keep_models: [linear, bilstm, tiny]
recipes:
  linear: {ngrams: [2, 2]}
  bilstm: {embedding_size: 8, units: 4, dense_units: 4, epochs: 2}
  tiny: {encoder: ./encoder, epochs: 2, learning_rate: 0.01}
  swept: {base: tiny, learning_rate: [0.003, 0.03]}
seeds: [1]

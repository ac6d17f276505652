# The settings (recipes) of the named models. A study can change them, or add its own, under `recipes`.

roberta: # the recipe of the PAIR paper
  kind: transformer
  encoder: FacebookAI/roberta-base
  revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  merge_items: false # one row per annotation
  epochs: 5
  batch_size: 32
  learning_rate: 3.0e-5
  warmup_steps: 500
  weight_decay: 0.01
  max_grad_norm: 1
  max_tokens: 128
  select_by: f1

roberta-fast: # the same encoder, in far fewer steps
  kind: transformer
  encoder: FacebookAI/roberta-base
  revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
  merge_items: true # one row per item, with its soft label and its total weight
  learning_rate: 6.0e-5
  warmup_share: 0.1
  select_by: cross_entropy

minilm: # like roberta-fast, with a smaller encoder
  kind: transformer
  encoder: sentence-transformers/all-MiniLM-L6-v2
  revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  merge_items: true
  learning_rate: 2.0e-4
  warmup_share: 0.1
  select_by: cross_entropy

bilstm: # the model of van Raalte's thesis
  kind: bilstm

linear: # logistic regression on character n-grams
  kind: linear
  ngrams: [2, 5]
  c: 10

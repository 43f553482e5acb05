# Quintas et al.'s schedule, laid over default.yaml.
folds: 10

augment:
  enabled: false

train:
  epochs: 200
  batch_size: 16
  learning_rate: 0.001
  final_learning_rate: 0.0001
  decay_epochs: 50

xvector:
  epochs: 20 # of the TDNN that stands in for the paper's pretrained one
  decay_epochs: 20

# Mathad et al.'s schedule, laid over default.yaml. The paper gives no folds or batch size.
folds: 5

train:
  epochs: 20
  batch_size: 32
  learning_rate: 0.001
  versions: all # each epoch shows the original and all 26 copies

ffdnn: {epochs: 20}

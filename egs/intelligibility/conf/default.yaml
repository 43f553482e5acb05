# A short schedule for two cores. conf/paper.yaml has the paper's; docs/config.md lists every key.
scale: {name: PPD, low: 0, high: 5, higher_is_better: false, ordinal: false}
language: fr

systems: [acoustic, wagner_fischer, xvector, bigru_attention]
folds: 3
seed: 0

train:
  features: fbank
  epochs: 12
  batch_size: 16
  final_learning_rate: 0.0001
  decay_epochs: 12
  versions: draw # each epoch shows one of a word's 27 versions, drawn afresh

xvector: {epochs: 6, decay_epochs: 6}
blstm_hierarchical: {batch_size: 2} # speakers

# A short schedule for two cores. conf/paper.yaml has the paper's; docs/config.md lists every key.
scale: {name: hypernasality, low: 0, high: 4, higher_is_better: false, ordinal: true}
language: en

systems: [acoustic, ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention]
folds: 3
seed: 0

train:
  features: mfcc
  epochs: 10
  batch_size: 16
  versions: draw # each epoch shows one of an utterance's 27 versions, drawn afresh

ffdnn: {epochs: 5} # it costs three times as much for each frame
blstm_hierarchical: {batch_size: 2} # speakers

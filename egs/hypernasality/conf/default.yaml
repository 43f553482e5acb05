# A short schedule for two cores. conf/paper.yaml has the paper's; docs/config.md lists every key.
scale: {name: hypernasality, low: 0, high: 4, higher_is_better: false, ordinal: true}
language: en

systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention]
folds: 3
seed: 0

train:
  features: mfcc
  epochs: 12
  batch_size: 16
  versions: draw # each epoch shows one of an utterance's 27 versions, drawn afresh

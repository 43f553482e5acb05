# Every system, on a schedule that two cores finish in under two hours. docs/config.md lists every key.
scale: {name: sentence accuracy, low: 0, high: 10, higher_is_better: true, ordinal: false}
language: en

systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention, blstm_hierarchical, bigru_attention, wagner_fischer, xvector, nasality, gop, encoder, fusion]
folds: 5 # where the corpus has no test/
seed: 0

train:
  features: mfcc
  epochs: 8
  batch_size: 16
  final_learning_rate: 0.0001 # a short schedule needs its last steps to be small
  decay_epochs: 8
  versions: draw

# These cost three times as much for each frame.
ffdnn: {epochs: 3, decay_epochs: 3}
bigru_attention: {features: fbank, epochs: 3, decay_epochs: 3}
xvector: {features: fbank, epochs: 4, decay_epochs: 4}
blstm_hierarchical: {batch_size: 2} # speakers

encoder: {model: openai/whisper-small}
gop: {model: openai/whisper-small}
fusion: {members: [encoder, gop]}

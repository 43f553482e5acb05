# Every system, on a schedule for two cores. docs/config.md lists every key.
scale: {name: sentence accuracy, low: 0, high: 10, higher_is_better: true, ordinal: false}
language: en

systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention, blstm_hierarchical, bigru_attention, wagner_fischer, xvector, nasality, gop, encoder, fusion]
folds: 5 # where the corpus has no test/
seed: 0

train:
  features: mfcc
  epochs: 12
  batch_size: 16
  final_learning_rate: 0.0001 # a short schedule needs its last steps to be small
  decay_epochs: 12
  versions: draw

blstm_hierarchical: {batch_size: 2} # speakers

# These cost about three times as much for each frame.
ffdnn: {epochs: 6, decay_epochs: 6}
bigru_attention: {features: fbank, epochs: 6, decay_epochs: 6}
xvector: {features: fbank, epochs: 6, decay_epochs: 6}

encoder: {model: openai/whisper-small}
gop: {model: openai/whisper-small}
fusion: {members: [encoder, gop]}

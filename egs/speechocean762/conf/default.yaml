# Three scales, with words and phones, for two cores. docs/config.md lists every key.
scale:
  - name: accuracy
    low: 0
    high: 10
    higher_is_better: true
    consensus: median # as published work has it
    words: {low: 0, high: 10}
    phones: {low: 0, high: 2}
  - {name: fluency, low: 0, high: 10, higher_is_better: true, consensus: median, timing: true}
  - {name: prosody, low: 0, high: 10, higher_is_better: true, consensus: median}
language: en

systems: [acoustic, gop, encoder, fusion] # all_systems.yaml adds the networks
folds: 5 # where the corpus has no test/
seed: 0

# The networks' schedule, for when they are asked for.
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

augment: {rooms: 1} # each copy takes as long to extract as the corpus
encoder: {model: openai/whisper-small}
gop: {model: openai/whisper-small}
pack:
  system: encoder # a fusion with the acoustic measures changes with the room
  marks: false # the model is for sharing, so it keeps nothing of any one recording
  credit: >-
    speechocean762, by Zhang et al. and its five experts (Interspeech 2021; OpenSLR 101;
    CC BY 4.0).

# The six CAPE-V scales, on a schedule for two cores. docs/config.md lists every key.
scale:
  - {name: severity, high: 100, labels: [normal, mild, moderate, severe, very severe]}
  - {name: roughness, high: 100, labels: [normal, mild, moderate, severe, very severe]}
  - {name: breathiness, high: 100, labels: [normal, mild, moderate, severe, very severe]}
  - {name: strain, high: 100, labels: [normal, mild, moderate, severe, very severe]}
  - {name: pitch, high: 100, labels: [normal, mild, moderate, severe, very severe]}
  - {name: loudness, high: 100, labels: [normal, mild, moderate, severe, very severe]}
language: en

systems: [blstm_attention, acoustic, encoder, fusion]
folds: 5
seed: 0

train: # thirty networks: one for each scale in each fold
  features: mfcc
  epochs: 3
  batch_size: 16
  final_learning_rate: 0.0001 # a short schedule needs its last steps to be small
  decay_epochs: 3
  versions: draw

front_end: {silent_tail: false} # the recipe's results and `voice` were made without it
augment: {rooms: 4}
encoder: {model: openai/whisper-small}
pack:
  system: encoder # the acoustic measures change with the room, and so does a fusion of them
  marks: false # the model is for sharing, so it keeps nothing of any one recording
  credit: >-
    The Perceptual Voice Qualities Database, by P. R. Walden and its clinicians (Mendeley Data,
    doi:10.17632/9dz247gnyb.4; CC BY 4.0).

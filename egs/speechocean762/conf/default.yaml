scale: {name: sentence accuracy, low: 0, high: 10, higher_is_better: true, ordinal: false}
language: en

systems: [blstm_attention]
folds: 5
seed: 0

train:
  features: mfcc
  epochs: 10

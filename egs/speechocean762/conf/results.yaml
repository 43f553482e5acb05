# What made RESULTS.md: a shorter schedule than the default, and the studies.
train: {epochs: 5, decay_epochs: 5}
ffdnn: {epochs: 2, decay_epochs: 2}
bigru_attention: {epochs: 2, decay_epochs: 2}
xvector: {epochs: 2, decay_epochs: 2}

studies:
  speaker_counts: [10, 20, 40]
  speaker_count_systems: [blstm_attention, fusion]
  copies_systems: [blstm_attention]
  test_noise: noise # a folder of your own recordings of noise, beside this file

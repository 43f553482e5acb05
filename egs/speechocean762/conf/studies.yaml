# Adds the studies of RESULTS.md: accuracy by the number of rated speakers, and what the copies add.
# For its rows with noise added to the test speech, put recordings of noise in a folder and name it.
studies:
  speaker_counts: [10, 20, 40]
  speaker_count_systems: [blstm_attention, fusion]
  copies_systems: [blstm_attention]
  # test_noise: noise

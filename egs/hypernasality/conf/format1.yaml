# What an experiment from earmark 0.1.0 had where the default has since changed.
systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention]

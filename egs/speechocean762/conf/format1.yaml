# What an experiment from earmark 0.1.0 had where the default has since changed.
scale: {name: sentence accuracy}
systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention, blstm_hierarchical, bigru_attention, wagner_fischer, xvector, nasality, gop, encoder, fusion]
fusion: {members: [encoder, gop]}
pack: {system: null}

# Every system, on accuracy alone: the networks take hours for each scale on two cores.
scale: {name: accuracy}
systems: [ffdnn, blstm_framewise, blstm_final, blstm_mean, blstm_attention, blstm_hierarchical, bigru_attention, wagner_fischer, xvector, nasality, acoustic, gop, encoder, fusion]
fusion: {members: [acoustic, encoder, gop]}

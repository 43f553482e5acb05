# What an experiment from earmark 0.1.0 had where the default has since changed.
systems: [wagner_fischer, xvector, bigru_attention]

# With --typical and speechocean762, this makes the ready-made model `voice`.
systems: [encoder]
pack:
  credit: >-
    The Perceptual Voice Qualities Database, by P. R. Walden and its clinicians (Mendeley Data,
    doi:10.17632/9dz247gnyb.4; CC BY 4.0). The speakers presumed typical are from
    speechocean762, by Zhang et al. and its five experts (Interspeech 2021; OpenSLR 101;
    CC BY 4.0).

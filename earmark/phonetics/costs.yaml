# Costs for perceived phonological deviation. They are ours: the published matrices
# (Ghio et al., LREC 2020) were not available. Copy this file to change them.

insertion: 5
deletion: 5 # also the score of an empty answer, and the highest score
vowel_consonant: 8 # more than any change within a class
unknown: 3 # replacing a phone that is not listed here, such as a letter, by any other

# Within a class, a substitution costs the number of features that only one of the two phones has.
# French spelling does not tell e from ɛ, o from ɔ, ø from œ and ə, or ɛ̃ from œ̃, so they are alike.
vowels:
  i: [high]
  y: [high, round]
  u: [high, back, round]
  e: []
  ɛ: []
  ø: [round]
  œ: [round]
  ə: [round]
  o: [back, round]
  ɔ: [back, round]
  a: [open, back]
  ɛ̃: [nasal]
  œ̃: [nasal]
  ɑ̃: [nasal, open, back]
  ɔ̃: [nasal, back, round]
  # English only, with three more features: lax, rhotic and diphthong
  ɪ: [high, lax]
  ʊ: [high, back, round, lax]
  æ: [open]
  ɑ: [open, back]
  ʌ: [back]
  ɝ: [rhotic]
  eɪ: [diphthong]
  aɪ: [open, diphthong]
  ɔɪ: [round, diphthong]
  oʊ: [back, round, diphthong]
  aʊ: [open, back, diphthong]

consonants:
  p: []
  t: [acute]
  k: [compact]
  b: [voiced]
  d: [voiced, acute]
  g: [voiced, compact]
  f: [continuant]
  s: [continuant, acute]
  ʃ: [continuant, compact, acute]
  v: [continuant, voiced]
  z: [continuant, voiced, acute]
  ʒ: [continuant, voiced, compact, acute]
  m: [sonorant, nasal, voiced]
  n: [sonorant, nasal, voiced, acute]
  ɲ: [sonorant, nasal, voiced, compact, acute]
  ŋ: [sonorant, nasal, voiced, compact]
  l: [sonorant, continuant, voiced, acute]
  ʁ: [sonorant, continuant, voiced, compact]
  j: [sonorant, continuant, voiced, compact, acute]
  w: [sonorant, continuant, voiced]
  ɥ: [sonorant, continuant, voiced, compact, acute, round]
  # English only, with one more feature: dental
  tʃ: [compact, acute]
  dʒ: [voiced, compact, acute]
  θ: [continuant, acute, dental]
  ð: [continuant, voiced, acute, dental]
  h: [continuant, compact]
  ɹ: [sonorant, continuant, voiced, compact]

# Costs that replace the count of features, as [target, heard, cost]. A whole matrix can go here.
pairs: []

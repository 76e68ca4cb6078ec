# The pipeline of -O: simplifications that suit every target.
passes:
  - call-inliner
  - group: simplify
    repeat: fixed-point
    passes:
      - dce
      - tuple-simplifier
      - algsimp
      - constant_folding
      - computation-deduplicator
      - cse
      - simplify-sorts
      - simplify-conditional
      - simplify-while-loops

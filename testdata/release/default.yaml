# The pipeline of -O: simplifications that suit every target.
passes:
  - call-inliner
  - group: simplify
    repeat: fixed-point
    passes:
      - dce
      - tuple-simplifier
      - algsimp
      - {pass: reshape-mover, options: {only-to-merge: true}}
      - constant_folding
      - computation-deduplicator
      - cse
      - simplify-sorts
      - {pass: simplify-conditional, options: {max-elements: 1024}}
      - simplify-while-loops
